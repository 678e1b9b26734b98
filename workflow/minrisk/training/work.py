"""What a training job is given."""

from dataclasses import dataclass
from pathlib import Path

from minrisk.config.runs import Run
from minrisk.run_state import RunState


@dataclass(frozen=True)
class Job:
    run: Run
    seed: int
    train: Path
    valid: Path
    start: Path  # a codec for pretraining; a model folder or a transformers one for fine-tuning
    state: RunState
    threads: int | None = None
    synthetic: tuple[Path, ...] = ()  # shards of back-translated pairs
    synthetic_ratio: float = 1.0
    codec: Path | None = None  # for fine-tuning, if not the start's own
    matched: Path | None = None  # the model folder of the run's `match_compute`
    raw_text: Path | None = None  # a folder with the raw lines of `train`, if that has none
    teacher: Path | None = None  # a model folder
    taught: Path | None = None  # `train` with the teacher's translations, to learn in its place
    allow_cpu: bool = False
    in_sweep: bool = False  # a sweep goes on without a point that diverges
    key: str | None = None  # of its folder in the store, if it has one

    @property
    def is_native(self) -> bool:
        """Whether its model is one of minrisk's own, and not one of transformers'."""
        return not (self.start / "config.json").exists()
