"""Snakemake's own options, on a finished study. tests/store has what each edit reruns."""

import os
import re
import shutil

import pytest

import studies
from minrisk.config.yaml_text import HOME
from studies import DATA, MINRISK, call
from toys import write_corpus

MRT = "results/runs/toy-mrt/seed-1"


def done(printed):
    return sorted(re.findall(r"^done in [\d:]+: ([^:\n]*)", printed, re.MULTILINE))


def files(folder):
    found = (x for x in folder.glob("results/**/*") if "snakemake" not in x.parts)
    return {x: x.stat().st_mtime_ns for x in found if x.is_file()}


def test_a_partial_rerun_redoes_one_stage_and_says_nothing_of_a_table(moved):
    printed = studies.run(moved, "--forcerun", "score", "--until", "score", verbose=False)
    assert done(printed) == ["score toy-mrt, seed 1, news", "score toy_mle, seed 1, news"]
    assert "report.html" not in printed


@pytest.mark.parametrize(
    ("name", "rules"),
    [("toy-mrt", ("finetune", "try_beams", "decode", "score", "table")), ("toy", ("table",))],
)
def test_forcing_a_run_redoes_its_model_and_forcing_a_study_its_table(moved, name, rules):
    assert studies.planned(moved, "--forcerun", name) == dict.fromkeys(rules, 1)


def test_a_copy_without_its_times_or_snakemakes_notes_reruns_nothing(moved):
    shutil.rmtree(moved / ".snakemake")
    for number, file in enumerate(sorted(moved.rglob("*"), reverse=True)):
        os.utime(file, (number, number))
    assert studies.planned(moved) == {}


def test_a_dry_run_lists_what_an_edit_reruns_and_writes_nothing(moved):
    (moved / "own.py").write_text("def score(found, expected):\n    return [0] * len(found)\n")
    studies.configure(moved, "runs: {toy-mrt: {objective: {name: mrt, reward: 'own:score'}}}")
    before, jobs = files(moved), ("finetune", "try_beams", "decode", "score", "table")
    assert studies.planned(moved) == dict.fromkeys(jobs, 1) | {"score_metrics": 2}
    assert files(moved) == before


@pytest.mark.slow
def test_forcing_a_path_redoes_that_job_and_keeps_the_users_files(moved):
    (moved / MRT / "model/notes.md").write_text("mine")
    forced = ["--forcerun", f"./{MRT}/model/", "--until", "finetune"]
    assert done(studies.run(moved, *forced, verbose=False)) == ["finetune toy-mrt, seed 1"]
    assert len(list(moved.glob("results/store/finetune/*/model"))) == 2
    assert (moved / MRT / "model/notes.md").exists()
    assert studies.planned(moved) == dict.fromkeys(("try_beams", "decode", "score", "table"), 1)


@pytest.mark.slow
def test_a_runs_name_is_a_target_and_a_rename_is_published_though_no_job_runs(moved):
    studies.configure(moved, "runs: {again: {like: toy-mrt}}")
    printed = call(moved, [*MINRISK, "run", "again", "--configfile", "toy.yaml"]).stderr
    assert printed == "Nothing to be done: all results are up to date.\n"
    for name in ("model/model.safetensors", "news.score.json"):
        ours = moved / "results/runs/again/seed-1" / name
        assert ours.read_bytes() == (moved / MRT / name).read_bytes()


@pytest.mark.slow
def test_a_bare_run_plans_the_configs_own_studies(moved):
    (moved / "toy.yaml").rename(moved / "config.yaml")
    write_corpus(moved / DATA / "news", 25, seed=7)
    listing = call(moved, [*MINRISK, "run", "--dry-run"])
    assert re.search(r"^decode +2$", listing.stdout + listing.stderr, re.MULTILINE)
    assert "download" not in listing.stdout + listing.stderr


def test_no_private_name_of_snakemakes_is_used():
    sources = [HOME / "Snakefile", *HOME.glob("workflow/**/*.py"), *HOME.glob("workflow/**/*.smk")]
    private = (
        r"^\s*from snakemake\S* import .*\b_|\b(snakemake|workflow|dag|scheduled)(\.\w+)*\._[a-z]"
    )
    assert [x.name for x in sources if re.search(private, x.read_text(), re.MULTILINE)] == []
