"""Turns a run as written into whole settings, by laying it over the presets that it names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML

from minrisk.config.base import Entry, look_up, overlay, parse
from minrisk.config.models import MODEL_KINDS, Dropouts
from minrisk.config.objectives import OBJECTIVE_KINDS
from minrisk.config.rewards import USER_FUNCTION, spell_out
from minrisk.config.runs import ALTERNATIVES, Run
from minrisk.errors import UserError

KINDS: dict[str, Mapping[str, Any]] = {"model": MODEL_KINDS, "objective": OBJECTIVE_KINDS}

# How far a fine-tuning run is from its start, which decides how boldly it trains by default.
Situation = Literal["same-corpus", "new-corpus", "pretrained"]


@cache
def built_in() -> Entry:
    presets: Entry = YAML(typ="safe").load(Path(__file__).with_name("presets.yaml"))
    return presets


def overlay_run(*layers: Mapping[str, Any]) -> Entry:
    """`overlay`, in which a layer's `steps` clears an earlier layer's `epochs`, and so on."""
    merged: Entry = {}
    for layer in layers:
        cleared = {
            other: None
            for pair in ALTERNATIVES
            for given, other in (pair, pair[::-1])
            if layer.get(given) is not None
        }
        merged = overlay(merged, cleared, layer)
    return merged


def _finetuning_defaults(
    situation: Situation, entry: Entry, kind: str, preset: str | None
) -> list[Entry]:
    layers = [built_in()["finetuning"]]
    scopes = ("all", "mle") if kind in ("mle", "distil") else ("all", "rewards", preset)
    for case in (situation, "lora") if entry.get("lora") else (situation,):
        changes = built_in()["adapting"].get(case, {})
        layers += [changes.get(x, {}) for x in scopes]
    return layers


def _with_reward_defaults(objective: Any) -> Any:
    """What its reward calls for, where neither its preset nor its run says otherwise."""
    reward, defaults = objective.rewarded_by, built_in()["rewarding"]
    if reward is None or not reward.goes_beyond_bleu:
        return objective
    changes = {} if any(x.is_users for x in reward.leaves()) else dict(defaults["beyond-ngrams"])
    if not reward.needs_references:  # MRT's gradient is proportional to its alpha
        scale = objective.alpha if objective.kind == "mrt" else 1
        changes["kl"] = defaults["without-references"]["kl"] * scale
    unset = {key: x for key, x in changes.items() if key not in objective.model_fields_set}
    return objective.model_copy(update=unset)


def _with_start_rates(entry: Entry, path: str) -> Entry:
    """A fine-tuning run's model is its start's. Its `model` can change only the dropout rates."""
    if (model := entry.get("model")) is None:
        return entry
    if not isinstance(model, Mapping) or not model.keys() <= Dropouts.model_fields.keys():
        raise UserError(
            f"{path}.model: a run with `init` or `pretrained` takes its model from that start. "
            "It can change only dropout, as in `model: {dropout: 0.3}`."
        )
    return entry | {"model": None, "dropout": parse(Dropouts, model, f"{path}.model")}


@dataclass(frozen=True)
class Preset:
    settings: Entry = field(default_factory=dict)
    defaults: Entry = field(default_factory=dict)  # for the runs that use it
    root: str | None = None  # the built-in preset that it comes from


@dataclass(frozen=True)
class Presets:
    """The built-in presets, and those under a config's `models` and `objectives`."""

    own: Mapping[str, Mapping[str, Entry]] = field(default_factory=dict)

    def expand(self, what: str, entry: Any, path: str, seen: tuple[str, ...] = ()) -> Preset:
        """Follow a model's or an objective's `name` down to settings."""
        entry = spell_out(entry)
        if not isinstance(entry, Mapping) or not isinstance(entry.get("defaults", {}), Mapping):
            raise UserError(f"{path}: expected a preset's name or a mapping, not {entry!r}.")
        changes = dict(entry)
        name, defaults = changes.pop("name", None), changes.pop("defaults", {})
        if "reward" in changes:
            changes["reward"] = spell_out(changes["reward"])
        base = Preset() if name is None else self._named(what, name, path, seen)
        return Preset(
            overlay(base.settings, changes), overlay_run(base.defaults, defaults), base.root
        )

    def _named(self, what: str, name: Any, path: str, seen: tuple[str, ...]) -> Preset:
        if what == "objective" and re.fullmatch(USER_FUNCTION, str(name)):
            return Preset({"kind": "own", "loss": name}, root=name)
        shipped = built_in()[f"{what}s"]
        own = {key: value for key, value in self.own.get(what, {}).items() if key not in seen}
        entry = look_up(name, {**shipped, **own}, what, path)
        if name in own:
            # A config's preset with a built-in name changes that preset.
            entry = {"name": name, **entry} if name in shipped else entry
            return self.expand(what, entry, f"{what}s.{name}", (*seen, name))
        preset = Presets().expand(what, entry, path)
        return Preset(preset.settings, preset.defaults, name)

    def check(self, what: str, preset: Preset, path: str) -> Any:
        if "kind" not in preset.settings:
            raise UserError(f"{path}: give the `name` of a preset to start from, or a `kind`.")
        kind = look_up(preset.settings["kind"], KINDS[what], "kind", f"{path}.kind")
        return parse(kind, preset.settings, path)

    def _parts(self, entry: Entry, path: str, finetuning: bool) -> dict[str, Preset]:
        on_reward = finetuning and not entry.get("pretrained") and entry.get("steps") != 0
        written = {"objective": entry.get("objective", "mrt" if on_reward else "mle")}
        if not finetuning:
            written = {"model": entry.get("model", "transformer-tiny"), **written}
        return {what: self.expand(what, part, f"{path}.{what}") for what, part in written.items()}

    def resolve(
        self,
        entry: Entry,
        path: str,
        *,
        finetuning: bool,
        situation: Situation = "same-corpus",
        primary: str = "bleu",
    ) -> Run:
        """A run's settings: its own over its objective's defaults, over its model's.

        `primary` is the metric that its study judges it by.
        """
        parts, layers = self._parts(entry, path, finetuning), []
        checked = {what: self.check(what, part, f"{path}.{what}") for what, part in parts.items()}
        if finetuning:
            entry = _with_start_rates(entry, path)
            checked["objective"] = _with_reward_defaults(checked["objective"])
            kind, preset = checked["objective"].kind, parts["objective"].root
            layers = _finetuning_defaults(situation, entry, kind, preset)
        if reward := checked["objective"].rewarded_by:
            reward = reward.following(primary)
            checked["objective"] = checked["objective"].model_copy(update={"reward": reward})
            if reward.goes_beyond_bleu or reward.name == "corpus-chrf":
                layers.append({"select": "reward" if reward.goes_beyond_bleu else "chrf"})
            if reward.name == "corpus-bleu":
                layers.append(built_in()["rewarding"]["corpus-bleu"])
            if any(leaf.name == "length" for leaf in reward.leaves()):
                layers.append(built_in()["rewarding"]["length"])
        layers += [part.defaults for part in parts.values()]
        run = parse(Run, {**overlay_run(*layers, entry), **checked}, path)
        if run.objective.needs_start and not finetuning:
            name = parts["objective"].root or run.objective.kind
            raise UserError(
                f"{path}: {name} needs `init`, the name of a pretrained run. An untrained model's "
                "own translations would teach it nothing."
            )
        return run
