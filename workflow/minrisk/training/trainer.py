"""The training loop, for every objective."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from minrisk.config.runs import Training
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.sample_log import ShownSample
from minrisk.tensors import Tensors, assign, lend_shards, on_host, under
from minrisk.training.averaging import Average
from minrisk.training.checkpoints import Checkpoints
from minrisk.training.collapse import collapse_signs, divergence, reward_never_varied
from minrisk.training.learner import Learner
from minrisk.training.progress import Progress
from minrisk.training.validation import MetricRow, Validator

log = logging.getLogger(__name__)

CURVE_POINTS = 100
NOT_A_NUMBER = "the loss or its gradient is NaN or infinite"


@dataclass
class History:
    """All that a run knows besides its tensors. The step fixes the rate, the batch and, with
    the seed, every random number."""

    step: int = 0
    seconds: float = 0.0
    operations: float | None = 0.0  # None if it resumed from a checkpoint that had no count
    best: MetricRow = field(default_factory=dict)  # the best validation
    stale: int = 0  # validations since then
    train: list[MetricRow] = field(default_factory=list)
    valid: list[MetricRow] = field(default_factory=list)
    collapse: dict[str, Any] = field(default_factory=dict)  # its first step and signs
    diverged: dict[str, Any] = field(default_factory=dict)  # its step and cause
    constant_reward: bool = False
    rejected: list[dict[str, Any]] = field(default_factory=list)  # by the guard: steps and signs
    start_translations: list[str] = field(default_factory=list)  # for a guard without references
    samples: list[ShownSample] = field(default_factory=list)  # of each validation's step


class _DivergedError(Exception):
    pass


class Trainer:
    """Runs a learner to its end. The main process validates, saves and reports.

    The others go by its figures. They keep the best weights too if each holds a share of them.
    """

    def __init__(
        self, learner: Learner, validator: Validator, checkpoints: Checkpoints, progress: Progress
    ) -> None:
        self.learner, self.validator = learner, validator
        self.checkpoints, self.progress = checkpoints, progress
        self.settings: Training = learner.settings
        self.history, self.means, self.processes = History(), RunningMeans(), learner.processes
        self._keeps_weights = self.processes.is_main or bool(self.processes.sharding)
        self.weights = learner.model.trained_weights()
        self.best_weights: Tensors = {}
        self.finetuning = self.settings.model is None
        reward = self.settings.objective.rewarded_by
        # A control with a constant reward may well fall apart, and the user has nothing to mend.
        self._is_unrewarded = reward is not None and reward.name == "constant"
        self._warn = log.debug if self._is_unrewarded else log.warning
        steps_per_epoch = learner.batches.steps_per_epoch
        self.validate_every = self.settings.validation_interval(learner.steps, steps_per_epoch)
        self.average = Average(self.settings.average, learner.steps, self.validate_every)

    def resume(self) -> None:
        processes = self.processes
        # The main process goes first, as it may move checkpoints that are damaged or out of date.
        found = self.checkpoints.latest() if processes.is_main else None
        if processes.any(found is not None) and (found := found or self.checkpoints.latest()):
            tensors, state = found
            self.learner.restore(tensors)
            if self._keeps_weights:
                self.best_weights = on_host(under("best/", tensors), self.weights)
                self.average.total = on_host(under("average/", tensors), self.weights)
            self.history = History(**state["history"])
            self.history.operations = state["history"].get("operations")
            self.means.sums = state["figures"]
            self.learner.replan(self.history.step, self.history.operations)
            log.info("resuming from step %d", self.history.step)
        processes.any(False)

    def run(self, interrupted: Callable[[], bool]) -> bool:
        """Returns whether training reached its end. If so, the model holds the best weights."""
        history = self.history
        self.progress.open_board(history.train, history.valid)
        self.progress.show_samples(history.samples)
        if not history.valid and self.finetuning:
            self._watching(self._validate)  # fine-tuning has to beat its start
        self.progress.begin(history.step, self.learner.steps, history.best)
        while history.step < self.learner.steps and not self._should_stop():
            if self.processes.any(interrupted()):
                self._watching(self._save)
                return False
            self._step()
        self._finish()
        return True

    def _step(self) -> None:
        history, started = self.history, time.monotonic()
        was_validated = history.step % self.validate_every == 0
        probe = partial(self.validator.probe, self.learner.model, self.learner.objective)
        self.learner.reward_statistics.before_step(history.step, was_validated, probe)
        tokens = self.learner.update(history.step + 1, self.means)
        operations = self.learner.take_operations()
        history.step += 1
        history.seconds += time.monotonic() - started
        if history.operations is not None:
            history.operations += operations
        self.learner.replan(history.step, history.operations)
        self._watching(lambda: self._after_step(tokens))

    def _watching(self, work: Callable[[], None]) -> None:
        """Divergence ends the work at once, so that nothing is saved after it."""
        try:
            work()
        except _DivergedError as cause:
            self.history.diverged = {"step": self.history.step, "cause": str(cause)}

    def _should_stop(self) -> bool:
        out_of_patience = self.history.stale >= (self.settings.patience or math.inf)
        return out_of_patience or bool(self.history.diverged)

    def _finish(self) -> None:
        history = self.history
        if not history.diverged:
            if history.step < self.learner.steps:
                log.info("stopping early: %d validations without a gain", history.stale)
            if self.processes.of_main(bool(self.average.total)):
                self._try_average()
        if self.best_weights:
            assign(self.weights, self.best_weights)

    def _try_average(self) -> None:
        """The average is one more candidate for best."""
        if self._keeps_weights:
            assign(self.weights, self.average.total)
        scores = self._scores() | {"averaged": len(self.average.steps)}
        if self._is_best(scores):
            self.history.best, self.best_weights = scores, self.average.total
        self.progress.validated(scores, self.history.best)

    def _after_step(self, tokens: int) -> None:
        step, steps = self.history.step, self.learner.steps
        self.progress.steps = steps
        self.progress.advance(step, tokens, self.means.means)
        if step % max(steps // CURVE_POINTS, 1) == 0 or step == steps:
            self.history.train.append({"step": step, **self._finite_means()})
            self.progress.plot("train", self.history.train[-1])
            self.means = RunningMeans()
        if step % self.validate_every == 0 or step == steps:
            self._validate()
        if step % self.settings.save_every == 0 or step == steps or self._should_stop():
            self._save()

    def _finite_means(self) -> MetricRow:
        """Reading the means waits for the device, so this is where a NaN is noticed."""
        means = self.processes.of_main(self.means.means())
        if not all(map(math.isfinite, means.values())):
            raise _DivergedError(NOT_A_NUMBER)
        return means

    def _scores(self) -> MetricRow:
        with self.processes.using_models():
            scores = self._measured() if self.processes.is_main else {}
        return self.processes.of_main(scores)

    def _measured(self) -> MetricRow:
        history = self.history
        spent = {} if history.operations is None else {"operations": history.operations}
        scores = {"step": history.step, **self.validator(self.learner.model), **spent}
        if guard := self.validator.guard:
            if not history.valid and not guard.text.references:
                history.start_translations = guard.sound(self.validator.translations)
            scores |= guard.measure(self.validator.translations, history.start_translations)
        return scores

    def _is_best(self, scores: MetricRow) -> bool:
        history, guard, merit = self.history, self.validator.guard, self.validator.merit
        if guard and (signs := guard.signs(history.valid[0], scores)):
            history.rejected.append({"step": history.step, "signs": signs})
            self._warn("THE GUARD REJECTS STEP %d: %s.", history.step, "; ".join(signs))
            return False
        return not history.best or merit(scores) > merit(history.best)

    def _validate(self) -> None:
        self._finite_means()
        history, scores = self.history, self._scores()
        loss = scores.get("loss", 0.0)  # there is none without references
        if not math.isfinite(loss):
            raise _DivergedError(NOT_A_NUMBER)
        history.valid.append(scores)
        if sample_log := self.learner.objective.sample_log:
            history.samples += sample_log.shown(history.step)
            self.progress.show_samples(history.samples)
        if self.finetuning:
            self._watch_finetuning()
        start_loss = history.valid[0].get("loss", 0.0) if self.finetuning else 0.0
        size, is_last = self.learner.model.vocabulary_size, history.step == self.learner.steps
        if cause := divergence(loss, size, start_loss, is_last):
            raise _DivergedError(cause)
        history.stale += 1
        if self._keeps_weights:
            self.average.add(history.step, self.weights)
        if self._is_best(scores):
            history.best, history.stale = scores, 0
            self.best_weights = {}  # first, so that there are never two copies
            if self._keeps_weights:
                self.best_weights = on_host(self.weights, self.weights)
        self.progress.validated(scores, history.best)

    def _watch_finetuning(self) -> None:
        history, reward = self.history, self.settings.objective.rewarded_by
        if not history.collapse and (signs := collapse_signs(history.train, history.valid)):
            history.collapse = {"step": history.step, "signs": signs}
            self._warn("THE MODEL HAS COLLAPSED: %s. Lower `lr`.", "; ".join(signs))
        if reward and not self._is_unrewarded:
            was_constant = history.constant_reward
            history.constant_reward = reward_never_varied(history.train)
            if history.constant_reward and not was_constant:
                log.warning("THE REWARD HAS NEVER VARIED, so there is nothing to learn from it.")

    def _save(self) -> None:
        self._finite_means()
        kept = {f"best/{name}": x for name, x in self.best_weights.items()}
        kept |= {f"average/{name}": x for name, x in self.average.total.items()}
        sums = {name: (float(total), count) for name, (total, count) in self.means.sums.items()}
        state = {"history": asdict(self.history), "figures": sums}
        if self.processes.is_main:
            self.checkpoints.save(self.history.step, self.learner.tensors() | kept, state)
        else:
            lend_shards(self.learner.tensors() | kept)
        self.progress.saved(self.history.step)
