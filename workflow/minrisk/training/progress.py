"""Tells people how a run is going: the log, TensorBoard, its samples, and what `status` reads."""

import json
import logging
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from torch.utils.tensorboard import SummaryWriter

from minrisk.objectives.sample_log import ShownSample
from minrisk.run_state import RunState
from minrisk.storage import remove, write_lines
from minrisk.training.guard import SYMPTOMS

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10
SECONDS_BETWEEN_STATUSES = 2
UNSHOWN = ("step", "operations", "gradient_norm", "reward_spread")  # in the curves, not the log
LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _listed(figures: Mapping[str, float]) -> str:
    unshown = (*UNSHOWN, *(name for name in SYMPTOMS if not figures.get(name)))
    shown = {name: x for name, x in figures.items() if name not in unshown}
    return "  ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in shown.items())


def _json_line(sample: ShownSample) -> str:
    """Letters stay as they are, but for those that some readers take for a line's end."""
    return json.dumps(sample, ensure_ascii=False).translate(LINE_ENDS)


class Progress:
    """Only the main process has a `state` to write to."""

    def __init__(self, state: RunState | None, select: str) -> None:
        self.state, self.select = state, select
        self.first_step = self.steps = self.tokens = 0
        self.started = self.shown = self.updated = time.monotonic()
        self.board: SummaryWriter | None = None

    def open_board(self, train: list[dict[str, float]], valid: list[dict[str, float]]) -> None:
        """Drawn anew from the history, so that steps which an earlier job lost do not show."""
        if self.state is None:
            return
        remove(self.state.board)
        self.board = SummaryWriter(self.state.board, flush_secs=SECONDS_BETWEEN_LINES)
        for split, points in (("train", train), ("valid", valid)):
            for point in points:
                self.plot(split, point)

    def plot(self, split: str, point: dict[str, float]) -> None:
        for name in sorted(point.keys() - {"step"}):
            if self.board:
                self.board.add_scalar(f"{split}/{name}", point[name], point["step"])

    def show_samples(self, samples: list[ShownSample]) -> None:
        """All of the history's, so the file too holds nothing of steps that were lost."""
        if self.state and samples:
            write_lines(self.state.samples, map(_json_line, samples))
        elif self.state:
            remove(self.state.samples)

    def close(self) -> None:
        if self.board:
            self.board.close()

    def begin(self, step: int, steps: int, best: dict[str, float]) -> None:
        self.first_step, self.steps = step, steps
        self.started = self.shown = time.monotonic()
        self._update({"step": step, "steps": steps, "first_step": step})
        self._note(best)

    def _update(self, status: Mapping[str, object]) -> None:
        if self.state:
            self.state.update(status)

    def _note(self, best: dict[str, float]) -> None:
        if best:
            self._update({"best": f"{self.select} {best[self.select]:.4g}"})

    def advance(self, step: int, tokens: int, means: Callable[[], dict[str, float]]) -> None:
        self.tokens += tokens
        now = time.monotonic()
        left = round((now - self.started) / (step - self.first_step) * (self.steps - step))
        first_or_last = not self.first_step + 1 < step < self.steps
        if first_or_last or now - self.updated >= SECONDS_BETWEEN_STATUSES:
            self._update({"step": step, "steps": self.steps, "seconds_left": left})
            self.updated = now
        if not first_or_last and now - self.shown < SECONDS_BETWEEN_LINES:
            return
        speed = f"{self.tokens / (now - self.shown):,.0f} tokens/s"
        line = f"step {step}/{self.steps}  {_listed(means())}  {speed}"
        log.info("%s  %s left", line, timedelta(seconds=left))
        self.tokens, self.shown = 0, now

    def validated(self, scores: dict[str, float], best: dict[str, float]) -> None:
        verdict = "best so far" if scores is best else f"the best is step {best['step']}"
        figures = _listed(scores) or "nothing to measure without references"
        log.info("validation at step %d: %s (%s)", scores["step"], figures, verdict)
        self.plot("valid", scores)
        self._note(best)
        self.tokens, self.shown = 0, time.monotonic()

    def saved(self, step: int) -> None:
        log.debug("saved step %d", step)
        self._update({"step": step, "saved": step})
