"""What the table step is asked for."""

from minrisk.config.base import Settings
from minrisk.config.decoding import Decoding
from minrisk.config.metrics import Metric
from minrisk.config.runs import Paper


class RowRequest(Settings):
    run: str
    dataset: str  # its folder under results/data
    test: str
    seed: int = 1
    test_set: str | None = None  # the study's name for `test`, if that is another
    init: str | None = None
    reuse: str | None = None
    decode: Decoding | None = None
    paper: Paper | None = None
    tuned: bool = False  # its decoding was
    members: list[int] = []  # an ensemble's seeds
    no_beams: bool = False  # it is a control, or has no validation references to try them on
    styled: bool = False  # it trained on `diversity`, or is the start of a run that did
    outside: bool = False  # another system's translations

    @property
    def label(self) -> str:
        return self.test_set or self.test


class SplitRequest(Settings):
    dataset: str
    split: str
    published: int | None = None


class ComparisonRequest(Settings):
    run: str
    baseline: str
    role: str
    dataset: str
    test: str
    seeds: list[int]
    baseline_test: str | None = None  # if not `test`
    baseline_seeds: list[int] | None = None  # if not `seeds`


class VerdictRequest(Settings):
    run: str
    rivals: list[str]  # its start first
    tests: tuple[str, ...]  # several are pooled
    may_add_seeds: bool = True
    # Under results/: the time that one seed of the run and its rivals took, a file for each job.
    usage: list[str] = []


class TableRequest(Settings):
    study: str
    note: str = ""
    rows: list[RowRequest]
    splits: list[SplitRequest] = []
    comparisons: list[ComparisonRequest] = []
    verdicts: list[VerdictRequest] = []
    # By run, the folders under results/ of all that it or its baselines trained or selected on.
    seen_texts: dict[str, list[str]] = {}
    primary: str = "bleu"
    margin: float | None = None
    looks: list[int] = [1]
    beams: list[int] = []
    metrics: list[Metric] = []
    names: dict[str, str] = {}
    baseline: str | None = None
