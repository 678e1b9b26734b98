"""`distil` in a study: which kind it is, what its jobs read, and its controls."""

import itertools
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import in_process
import minrisk
from by_hand import step
from minrisk.config.base import overlay
from minrisk.config.presets import Presets
from minrisk.config.runs import Run
from minrisk.data.codec import SIDES
from minrisk.errors import UserError
from minrisk.jobs.targets import plan_targets
from minrisk.planning.experiment import load_experiment
from minrisk.run_state import RunState
from minrisk.storage import read_json
from minrisk.training import job
from minrisk.training.teachers import load_teacher
from tiny_models import codec_for, tiny_codec, tiny_folder, transformers_folder
from toys import TOY_DATASET

STUDY = overlay(
    in_process.CONFIG,
    yaml.safe_load("""
    datasets:
      other: {like: toy, subwords: {size: 30}}
      back: {like: toy, source: en, target: de}
      unlabelled:
        {like: toy, train: {source_only: data/train.de}, valid: {source_only: data/valid.de}}
    runs:
      big: {like: mle, steps: 8}
      foreign: {like: mle, dataset: other, steps: 30, lr: 0.03, warmup: 1, save_every: 30}
      wide: {reuse: foreign, decode: {beam: 3}}
      reverse: {like: mle, dataset: back}
      student: {like: mrt, objective: {name: distil, teacher: big}}
    studies:
      toy: {runs: [mle, student], controls: true, seeds: [2, 3]}
    """),
)
MODEL = "results/runs/student/seed-1/model"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_process.set_up()


def planned(target, student="{}", others=""):
    """Without the shipped config, which takes longer to load than all the rest."""
    changes = yaml.safe_load(f"runs: {{student: {student}, {others}}}")
    return plan_targets(load_experiment(overlay(STUDY, changes)), [target])


def job_of(student="{}", others=""):
    return planned(MODEL, student, others).makers[Path(MODEL)]


@pytest.mark.parametrize(
    ("student", "controls"),
    [
        ("{}", "more-mle self-training equal-compute sequence-level"),
        ("{dataset: unlabelled}", "self-training equal-compute sequence-level"),
        ("{objective: {on_policy: false}}", "more-mle self-training equal-compute"),
        ("{objective: {teacher: wide}}", "more-mle self-training equal-compute"),
    ],
)
def test_its_controls_and_that_all_seeds_share_one_teacher(student, controls):
    plan = planned("toy", student)
    roles = plan.experiment.designs["toy"].baselines["student"]
    assert roles.pop("tuned-search", None) or "unlabelled" in student
    assert roles == {"start": "mle"} | {x: f"student.{x}" for x in controls.split()}
    labels = [x.label for x in plan.jobs.values()]
    assert sum(x.startswith(("pretrain big", "pretrain foreign")) for x in labels) == 1
    assert sum(x.startswith("teacher_decode") for x in labels) == 1
    runs = plan.registry.runs
    assert runs["student.self-training"].objective.self_training
    if control := runs.get("student.sequence-level"):
        assert control.match_compute == "student" and control.objective.dropout


def test_the_teachers_model_is_in_the_fingerprint_and_its_name_is_not():
    first, renamed = job_of(), job_of("{objective: {teacher: new}}", "new: {like: big}")
    other = job_of(others="big: {seed: 7}")
    assert first.folder.fingerprint == renamed.folder.fingerprint != other.folder.fingerprint
    for student, seed in ((first, 1), (other, 7)):
        assert f"pretrain big, seed {seed}" in [need.label for need in student.needs]


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        ("{teacher: null}", "needs a `teacher`"),
        ("{teacher: bigg}", "teacher: unknown run 'bigg'. Did you mean 'big'"),
        ("{teacher: student}", "teacher: these go round in a circle"),
        ("{teacher: reverse}", "reverse translates en to de, and this run de to en"),
        ("{teacher: foreign, on_policy: true}", "on_policy: it needs one vocabulary"),
        ("{teacher: foreign, mle_weight: 0.5}", "mle_weight: it goes only with on-policy"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused(objective, message):
    with pytest.raises(UserError, match=f"^runs.student.objective.*{message}"):
        planned("toy", f"{{objective: {objective}}}")


@pytest.mark.parametrize(("family", "shared"), [("t5", True), ("chat", False)])
def test_pretrained_models_share_a_vocabulary_if_they_have_one_tokenizer(family, shared):
    shutil.copytree(transformers_folder("t5"), "small")
    shutil.copytree(transformers_folder(family), "large")
    starts = ", ".join(
        f"{x}: {{dataset: toy, pretrained: {x}, steps: 0}}" for x in ("small", "large")
    )
    student = job_of("{init: small, objective: {teacher: large}}", starts)
    assert student.request.settings.objective.on_policy == shared

    codec = codec_for(Path("large"), Path("codec"), prompt="Please: {source}")
    replace(tiny_folder(family), codec=codec).save(Path("teacher"), {}, {})
    with nullcontext() if shared else pytest.raises(UserError, match="needs one vocabulary"):
        load_teacher(Path("teacher"), tiny_codec("t5"))


def test_on_policy_resumes_exactly_on_source_text_alone(train):
    start, teacher = train("start", steps=2), train("big", steps=4, seed=2)
    entry = {"objective": {"name": "distil", "teacher": "big"}, "steps": 3, "select": "last"}
    run = Presets().resolve(entry | {"batch_tokens": 30, "valid_beam": 1}, "", finetuning=True)
    data, text = (
        Path("unlabelled"),
        {x: {"source_only": "data/valid.de"} for x in ("train", "valid")},
    )
    common = {"settings": TOY_DATASET | text, "threads": 1, "subwords": start.model / "codec"}
    step("tokenize", **common, split="valid", output=Path("words"))
    step("binarize", **common, tokenized=Path("words"), output=data)

    def student(name, stop_after=None):
        state, polls = RunState(Path(name)), itertools.count()
        work = job.Job(run, 1, data, data, start.model, state, 1, teacher=teacher.model)
        job.train(work, lambda: next(polls) == stop_after)
        return state

    alone, broken = student("alone"), student("broken", 1) and student("broken")
    assert broken.status()["first_step"] == 1
    weights = [(x.model / "model.safetensors").read_bytes() for x in (alone, broken, start)]
    assert weights[0] == weights[1] != weights[2]


def test_sequence_level_is_mle_on_what_a_row_with_other_subwords_writes():
    in_process.configure("runs: {student: {objective: {teacher: wide}, batch_tokens: 100}}", STUDY)
    in_process.run(MODEL)
    taught = Path("results/data/toy/taught/wide")
    sources, written = ((taught / f"text/{x}.txt").read_text().splitlines() for x in SIDES)
    teacher = minrisk.load("results/runs/foreign/seed-1/model")
    assert written == teacher.translate(sources, beam=3) != teacher.translate(sources, beam=1)

    record, state = read_json(Path(MODEL, "provenance.json")), RunState(Path("plain"))
    run = Run(**record["settings"] | {"objective": {"kind": "mle"}})
    valid, start = Path("results/data/toy/binary/valid"), Path(MODEL.replace("student", "mle"))
    job.train(job.Job(run, 1, taught, valid, start, state, 1), lambda: False)
    weights = [(x / "model.safetensors").read_bytes() for x in (Path(MODEL), state.model, start)]
    assert weights[0] == weights[1] != weights[2]
    searched = record["operations"] - read_json(state.model / "provenance.json")["operations"]
    assert 0 < searched < read_json(taught / "binary.json")["operations"] / 2  # for the lines read
