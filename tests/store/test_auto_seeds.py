"""`seeds: auto`, and runs that are one model whatever a study's seeds."""

from pathlib import Path

import pytest

import in_process
from in_process import configure, plan, run, set_up, trained
from minrisk import cli
from minrisk.config.base import parse
from minrisk.config.studies import Study
from minrisk.errors import UserError
from toys import write_pairs

# On three lines no verdict can come, but `idle` keeps step 0, and that is one at once.
TWO_RUNS = """
runs: {idle: {like: mrt, select: loss, lr: 1.0e-30}}
studies: {toy: {runs: [mle, mrt, idle], seeds: {up_to: 5}, note: %s}}
"""


pytestmark = pytest.mark.usefixtures("plain_tables")


def verdicts():
    return {x["run"]: (x["verdict"], x["seeds"]) for x in in_process.verdicts()}


def test_only_a_run_without_a_verdict_gets_more_seeds_and_none_is_lost(monkeypatch):
    set_up(TWO_RUNS % "first")
    write_pairs("data/news", [(f"eins {n}", f"one {n}") for n in range(3)])
    assert sum(job.trains for job in plan().jobs.values()) == 9
    names = trained("toy")
    assert [names.count(x) for x in ("mle", "mrt", "idle")] == [5, 5, 3]
    assert verdicts() == {"mrt": ("cannot tell", "5"), "idle": ("no gain", "3")}
    assert "goes on" not in Path("results/studies/toy/summary.txt").read_text()
    assert in_process.to_do("toy") == []
    configure(TWO_RUNS % "second")
    monkeypatch.setattr("sys.argv", ["minrisk", "clean", "--yes"])
    monkeypatch.setattr(cli, "log_to_terminal", lambda label: None)
    cli.main()
    assert run("toy") == ["table toy"] * 2
    assert verdicts()["mrt"] == ("cannot tell", "5")


def test_a_start_with_one_seed_is_trained_and_decoded_once():
    set_up("runs: {mle: {seed: 7}}\nstudies: {toy: {seeds: [1, 2]}}")
    labels = [x for x in run("toy") if x.startswith(("pretrain", "finetune", "decode"))]
    assert [x for x in labels if " mle" in x] == [
        "pretrain mle, seed 7",
        "decode mle, seed 7, news",
    ]
    assert len(labels) == 6 and verdicts()["mrt"][1] == "2"
    assert [x.name for x in Path("results/runs/mle").iterdir()] == ["seed-7"]


def test_a_model_that_is_taken_as_it_is_is_decoded_once():
    set_up(
        "runs: {mle: {seed: 1}, same: {init: mle, steps: 0}, mrt: {init: same}}\n"
        "studies: {toy: {runs: [same, mrt], seeds: auto, controls: true}}"
    )
    decoded = [job.names["run"] for job in plan().jobs.values() if job.rule == "decode"]
    assert [decoded.count(x) for x in ("same", "same.tuned-search", "mrt")] == [1, 1, 3]


@pytest.mark.parametrize(
    ("seeds", "looks"), [("auto", [3, 6, 9]), ({"up_to": 10}, [3, 6, 9, 10]), ([4, 4, 5], [2])]
)
def test_the_looks_come_three_seeds_apart(seeds, looks):
    assert parse(Study, {"runs": ["a"], "seeds": seeds}, "").looks == looks


@pytest.mark.parametrize("seeds", [3, "many", {"up_to": 1}, {"up_to": 1e9}, {"upto": 6}, None])
def test_other_seeds_are_refused_with_the_forms_that_there_are(seeds):
    with pytest.raises(UserError, match=r"a list such as \[1, 2, 3\], or `auto`, or {up_to: N}"):
        parse(Study, {"runs": ["a"], "seeds": seeds}, "")
