"""The rows that show what search alone gives: a start with a tuned search, and reranking."""

import re

from minrisk.config.decoding import Decoding
from minrisk.config.metrics import Metric, metric_key, needs_references
from minrisk.config.objectives import MleSettings
from minrisk.config.rewards import RewardSettings
from minrisk.config.runs import Run
from minrisk.errors import UserError
from minrisk.planning.controls import selection_without_reward
from minrisk.planning.registry import Registry

LENGTH_PENALTIES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
LEAST_BEAM = 5  # greedy search has no length penalty, and nothing to rerank
TUNING_SENTENCES = 1000


def _start_as_a_row(run: Run, registry: Registry) -> Run:
    """The model that a run starts from. On other text than its own, it is a run of no steps."""
    start = registry.runs[run.init] if run.init else run
    if run.init and start.dataset == run.dataset:
        return start.model_copy(update={"reuse": registry.trained(run.init)})
    origin = run.model_dump(include={"dataset", "init", "pretrained", "revision", "prompt"})
    sampled = start.model_dump(include={"valid_sentences"})
    return Run(objective=MleSettings(), steps=0, select="last", **origin, **sampled)


def _reads_references(reward: RewardSettings) -> bool:
    """A user's function is tried without any. Most plans need no numpy, hence the late import."""
    for leaf in (x for x in reward.leaves() if x.is_users):
        from minrisk.metrics.user_reward import UserReward

        line = ["A line of text."]
        try:
            UserReward(leaf, "und").score(line, line, None)
        except UserError:
            return True
    return reward.needs_references or any(x.unit == "ids" for x in reward.leaves())


def add_tuned_search(name: str, primary: Metric, registry: Registry) -> str | None:
    """The run's start, with the length penalty that does best on the run's validation set.

    Its name tells all that it depends on, so that runs with one start share it.
    """
    run, has_references = registry.runs[name], registry.has_references(name, "valid")
    start, metric = run.init or name, primary
    if needs_references(primary) and not has_references:
        metric = selection_without_reward(run)
    if metric in ("loss", "last") and not has_references:
        return None
    own = registry.decodings.get(start, [registry.runs[start].decode])
    plain = own[0].model_copy(update={"beam": max(own[0].beam, LEAST_BEAM), "mbr": None})
    searches = [*own, *(plain.model_copy(update={"alpha": x}) for x in LENGTH_PENALTIES)]
    row = _start_as_a_row(run, registry)
    sentences = min(row.valid_sentences or TUNING_SENTENCES, TUNING_SENTENCES)
    row = row.model_copy(update={"select": metric, "valid_sentences": sentences})
    words = [f"{start if run.init else f'{name}.start'}.tuned-search"]
    words += [str(run.dataset)] * (run.dataset != registry.runs[start].dataset)
    words += [re.sub(r"[^\w+]", "-", metric_key(metric), flags=re.ASCII)] * (metric != "bleu")
    taken = registry.runs.get("-".join(words))
    if taken and taken.select != metric:  # by the same metric, with other settings
        words.append(name)
    return registry.add_search("-".join(words), row, searches)


def add_reranked(name: str, registry: Registry) -> tuple[str, str] | None:
    """The run's start and the run, reranked by its reward, if that needs no reference."""
    run = registry.runs[name]
    reward = run.objective.rewarded_by
    others = (registry.runs[point].objective.rewarded_by for point in registry.points(name))
    if reward is None or any(x != reward for x in others) or _reads_references(reward):
        return None
    beam = max(run.decode.beam, getattr(run.objective, "samples", 0), LEAST_BEAM)
    search: list[Decoding] = [
        run.decode.model_copy(update={"beam": beam, "mbr": None, "rerank": reward})
    ]
    return (
        registry.add_search(f"{name}.start-reranked", _start_as_a_row(run, registry), search),
        registry.add_search(f"{name}.reranked", run.model_copy(update={"reuse": name}), search),
    )
