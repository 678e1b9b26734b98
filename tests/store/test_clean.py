from argparse import Namespace
from pathlib import Path

import pytest

from in_process import configure, plan, run, to_do
from minrisk.commands import clean as command
from minrisk.errors import UserError
from minrisk.orchestration.claims import claim
from minrisk.orchestration.session import BEGUN
from minrisk.storage import write_json


def clean(capsys, yes=False):
    command.main(Namespace(yes=yes, configfile=[]))
    return capsys.readouterr().out


def files():
    return {file for file in Path("results").rglob("*") if file.is_file()}


def models():
    return len(list(Path("results/store/finetune").glob("*/model")))


@pytest.mark.slow
def test_only_yes_deletes_and_only_what_no_study_needs(finished, capsys):
    assert "Nothing to delete" in clean(capsys, yes=True)
    configure("runs: {mrt: {steps: 1}, gone: {like: mrt, steps: 3}}")
    run("mle", "mrt", "gone")
    Path("results/runs/gone/notes.md").write_text("mine")
    configure("runs: {mrt: {steps: 1}}")
    before, listed = files(), clean(capsys)
    assert files() == before and models() == 3
    assert listed.count("finetune mrt, seed 1") == 1 and "results/runs/gone" in listed
    assert "pretrain" not in listed
    clean(capsys, yes=True)
    assert models() == 1 and to_do("mle", "mrt") == []
    assert [file.name for file in Path("results/runs/gone").rglob("*")] == ["notes.md"]


def test_an_earlier_take_goes_and_the_later_one_stays_current(finished, capsys):
    run("mle", "mrt", forced=["finetune"])
    clean(capsys, yes=True)
    assert models() == 1 and run("mle", "mrt") == []


@pytest.mark.slow
def test_a_study_that_was_run_with_another_config_file_is_needed(finished, capsys):
    Path("other.yaml").write_text("studies: {other: {runs: [mrt]}}\nruns: {mrt: {steps: 2}}\n")
    write_json(BEGUN / "other.json", {"configfiles": ["other.yaml"], "config": {}, "rows": []})
    configure("runs: {mrt: {steps: 1}}")
    run()
    clean(capsys, yes=True)
    assert models() == 2
    Path("other.yaml").unlink()
    with pytest.raises(UserError, match=r"other\.yaml, which is gone"):
        clean(capsys, yes=True)


def test_a_study_that_shares_a_run_and_whose_other_text_was_never_here_is_no_obstacle(
    finished, capsys
):
    configure("""
        datasets: {far: {like: toy, train: absent}}
        runs: {far: {like: mle, dataset: far}}
        studies: {both: {runs: [mle, far]}}
    """)
    assert "Nothing to delete" in clean(capsys)


def test_nothing_is_deleted_while_a_studys_text_is_away_or_a_run_is_live(finished, capsys):
    configure("runs: {mrt: {steps: 1}}")
    before = files()
    with claim(plan()), pytest.raises(UserError, match="still running"):
        clean(capsys, yes=True)
    Path("data").rename("away")
    with pytest.raises(UserError, match="cannot tell what the study toy needs"):
        clean(capsys, yes=True)
    assert files() == before
