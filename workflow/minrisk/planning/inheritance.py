"""`like`: an entry laid over another of its section."""

from collections.abc import Callable

from minrisk.config.base import Entry, look_up, overlay
from minrisk.config.presets import overlay_run
from minrisk.config.rewards import spell_out
from minrisk.errors import UserError


def _inherited(
    section: str, entries: dict[str, Entry], name: str, merge: Callable[[Entry, Entry], Entry]
) -> Entry:
    chain = [name]
    while (parent := entries[chain[-1]].get("like")) is not None:
        look_up(parent, entries, "name", f"{section}.{chain[-1]}.like")
        if str(parent) in chain:
            raise UserError(f"{section}.{name}.like: these go round in a circle: {chain}.")
        chain.append(str(parent))
    merged: Entry = {}
    for link in reversed(chain):
        merged = merge(merged, entries[link])
    merged.pop("like", None)
    return merged


def _without_rejected(corpora: object) -> object:
    """Rejected translations are of no use in the other direction."""
    if isinstance(corpora, list):
        return list(map(_without_rejected, corpora))
    if isinstance(corpora, dict):
        return {key: value for key, value in corpora.items() if key != "rejected"}
    return corpora


def _merge_datasets(base: Entry, changes: Entry) -> Entry:
    replaced: Entry = {key: changes[key] for key in ("train", "valid", "tests") if key in changes}
    merged = {**overlay(base, changes), **replaced}
    reversed_text = base.get("target"), base.get("source"), base.get("train")
    if base and (merged.get("source"), merged.get("target"), merged.get("train")) == reversed_text:
        other_side = "source" if base.get("held_out_by") == "target" else "target"
        merged["held_out_by"] = changes.get("held_out_by", other_side)
        if "train" in merged:
            merged["train"] = _without_rejected(merged["train"])
    return merged


def _merge_runs(base: Entry, changes: Entry) -> Entry:
    """A `model` or `objective` with a name replaces the base's; one without changes it."""
    merged = overlay_run(base, changes)
    for key in {"model", "objective"} & base.keys() & changes.keys():
        old, new = spell_out(base[key]), spell_out(changes[key])
        keep = isinstance(old, dict) and isinstance(new, dict) and not new.keys() & {"name", "kind"}
        merged[key] = overlay(old, new) if keep else new
    return merged


def whole_dataset(entries: dict[str, Entry], name: str) -> Entry:
    return _inherited("datasets", entries, name, _merge_datasets)


def whole_run(entries: dict[str, Entry], name: str) -> Entry:
    return _inherited("runs", entries, name, _merge_runs)
