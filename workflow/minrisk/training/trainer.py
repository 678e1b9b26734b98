"""The training loop, for every objective."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from minrisk.config.runs import Training
from minrisk.errors import UserError
from minrisk.objectives.base import RunningMeans
from minrisk.shipping.tensors import Tensors, under
from minrisk.training.averaging import Average
from minrisk.training.checkpoints import Checkpoints
from minrisk.training.collapse import collapse_signs
from minrisk.training.learner import Learner
from minrisk.training.progress import Progress
from minrisk.training.validation import Validator

log = logging.getLogger(__name__)

CURVE_POINTS = 100


@dataclass
class History:
    """All that a run knows besides its tensors. The step fixes the rate, the batch and, with
    the seed, every random number."""

    step: int = 0
    seconds: float = 0.0
    best: dict[str, float] = field(default_factory=dict)  # the best validation, with its step
    stale: int = 0  # validations since then
    train: list[dict[str, float]] = field(default_factory=list)
    valid: list[dict[str, float]] = field(default_factory=list)
    collapse: dict[str, Any] = field(default_factory=dict)  # its first step and signs


class Trainer:
    """Runs a learner to its end. The team's leader validates, saves and reports."""

    def __init__(
        self, learner: Learner, validator: Validator, checkpoints: Checkpoints, progress: Progress
    ) -> None:
        self.learner, self.validator = learner, validator
        self.checkpoints, self.progress = checkpoints, progress
        self.settings: Training = learner.settings
        self.history, self.figures = History(), RunningMeans()
        self.best_weights: Tensors = {}
        by_epoch = self.settings.epochs and math.ceil(learner.batches.steps_per_epoch)
        default = by_epoch or min(max(math.ceil(learner.steps / 5), 10), 2000)
        self.validate_every = self.settings.validate_every or default
        self.average = Average(self.settings.average, learner.steps, self.validate_every)

    def resume(self) -> None:
        team = self.learner.team
        # The leader goes first, as it may move checkpoints that are damaged or out of date.
        found = self.checkpoints.latest() if team.leads else None
        if team.any(found is not None) and (found := found or self.checkpoints.latest()):
            tensors, state = found
            self.learner.restore(tensors)
            self.best_weights = under("best/", tensors)
            self.average.total = under("average/", tensors)
            self.history = History(**state["history"])
            self.figures.sums = state["figures"]
            log.info("resuming from step %d", self.history.step)
        team.any(False)

    def run(self, interrupted: Callable[[], bool]) -> bool:
        """Returns whether training reached its end. If so, the model holds the best weights."""
        history, team, steps = self.history, self.learner.team, self.learner.steps
        if team.leads:
            self.progress.open_board(history.train, history.valid)
            if not history.valid and self.settings.model is None:
                self._validate()  # fine-tuning has to beat its start
            self.progress.begin(history.step, steps, history.best)
        while history.step < steps and not team.any(self._out_of_patience()):
            if team.any(interrupted()):
                if team.leads:
                    self._save()
                return False
            started = time.monotonic()
            tokens = self.learner.update(history.step + 1, self.figures)
            history.step += 1
            history.seconds += time.monotonic() - started
            if team.leads:
                self._after_step(tokens)
        if team.leads:
            if history.step < steps:
                log.info("stopping early: %d validations without a gain", history.stale)
            if self.average.total:
                self._try_average()
            self.learner.model.load_state_dict(self.best_weights)
        return True

    def _try_average(self) -> None:
        """The average is one more candidate for best."""
        model, count = self.learner.model, len(self.average.steps)
        model.load_state_dict(self.average.total)
        scores = {"step": self.history.step, **self.validator(model), "averaged": count}
        if self.validator.merit(scores) > self.validator.merit(self.history.best):
            self.history.best, self.best_weights = scores, self.average.total
        self.progress.validated(scores, self.history.best)

    def _out_of_patience(self) -> bool:
        return self.history.stale >= (self.settings.patience or math.inf)

    def _after_step(self, tokens: int) -> None:
        step, steps = self.history.step, self.learner.steps
        self.progress.advance(step, tokens, self._means)
        if step % max(steps // CURVE_POINTS, 1) == 0 or step == steps:
            self.history.train.append({"step": step, **self._means()})
            self.progress.plot("train", self.history.train[-1])
            self.figures = RunningMeans()
        if step % self.validate_every == 0 or step == steps:
            self._validate()
        if step % self.settings.save_every == 0 or step == steps or self._out_of_patience():
            self._save()

    def _means(self) -> dict[str, float]:
        """Reading the figures waits for the device, so this is where divergence is noticed."""
        means = self.figures.means()
        if not all(map(math.isfinite, means.values())):
            raise UserError(
                f"training diverged by step {self.history.step}: the loss or its gradient is NaN "
                "or infinite. Lower `lr` or set `clip`. Earlier checkpoints are untouched."
            )
        return means

    def _validate(self) -> None:
        self._means()
        history, model = self.history, self.learner.model
        scores = {"step": history.step, **self.validator(model)}
        history.valid.append(scores)
        history.stale += 1
        self.average.add(history.step, model.state_dict())
        if not history.best or self.validator.merit(scores) > self.validator.merit(history.best):
            history.best, history.stale = scores, 0
            self.best_weights = {k: x.to("cpu", copy=True) for k, x in model.state_dict().items()}
        self.progress.validated(scores, history.best)
        watched = self.settings.model is None and not history.collapse
        if watched and (signs := collapse_signs(history.train, history.valid)):
            history.collapse = {"step": history.step, "signs": signs}
            log.warning("THE MODEL HAS COLLAPSED: %s. Lower `lr`.", "; ".join(signs))

    def _save(self) -> None:
        self._means()
        kept = {f"best/{name}": x for name, x in self.best_weights.items()}
        kept |= {f"average/{name}": x for name, x in self.average.total.items()}
        sums = {name: (float(total), count) for name, (total, count) in self.figures.sums.items()}
        state = {"history": asdict(self.history), "figures": sums}
        self.checkpoints.save(self.history.step, self.learner.tensors() | kept, state)
        self.progress.saved(self.history.step)
