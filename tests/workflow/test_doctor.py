import re
import shutil
from types import SimpleNamespace

import pytest

import studies
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration.doctor.findings import Findings
from minrisk.orchestration.doctor.kinds import representatives
from minrisk.orchestration.tasks import Agenda, Task
from minrisk.planning.experiment import load_experiment
from studies import DATA, MINRISK, call
from tiny_models import transformers_folder

DOCTOR = [*MINRISK, "doctor", "toy", "--configfile", "toy.yaml", *studies.LOCALLY]
A_JOB = SimpleNamespace(trains=True, names={"run": "a"}, rule="pretrain")


def files(folder):
    return {x: (x.stat().st_mtime_ns, x.stat().st_size) for x in folder.glob("results/**/*")}


@pytest.mark.slow
def test_a_study_is_timed_told_what_will_not_fit_and_left_as_it_was(moved):
    """Its fine-tuning run is new, a hundred times as long, and has too little memory."""
    runs = "{toy_mle: {seed: 1}, toy-mrt: {steps: 4000, validate_every: 2000}}"
    studies.configure(moved, f"{{runs: {runs}, studies: {{toy: {{seeds: auto}}}}}}")
    before = files(moved)
    done = call(moved, [*DOCTOR, "--set-resources", "finetune:mem_mb=50"], status=1)
    rows = re.findall(
        r"^(toy.m..) +[13] +([\d,]+) +([\d.]+) +\S+ +(\d+) MB", done.stdout, re.MULTILINE
    )
    assert [row[:2] for row in rows] == [("toy_mle", "120"), ("toy-mrt", "4,000")]
    assert float(rows[1][2]) > 2 * float(rows[0][2]) > 0
    least = re.search(r"The study: about ([\d.]+) hours", done.stdout)[1]
    most = re.search(rf"at least {least} hours, and at most ([\d.]+) hours.* 9 seeds", done.stdout)[
        1
    ]
    assert 1.5 < float(most) / float(least) <= 3
    assert f"toy-mrt would not fit in memory: it needs {rows[1][3]} MB" in done.stderr
    assert "toy_mle would not fit" not in done.stderr
    assert files(moved) == before
    assert not (moved / ".snakemake/doctor/toy").exists()


def test_every_fault_of_the_text_and_the_downloads_is_named_before_any_job(tmp_path):
    changes = """
        mirror: .
        downloads: {a.de: {url: "http://127.0.0.1:9/a.de"}, a.en: {url: "http://127.0.0.1:9/a.en"}}
        datasets: {far: {like: toy, train: {downloads: [a.de, a.en]}}}
        runs: {far: {like: toy_mle, dataset: far}}
        studies: {toy: {runs: [toy_mle, far]}}
    """
    studies.set_up(tmp_path, changes)
    (tmp_path / "a.de").write_text("eins\n")
    with (tmp_path / DATA / "news.en").open("a") as file:
        file.write("one more\n")
    done = call(tmp_path, DOCTOR, status=1)
    assert "download a.de: " in done.stdout
    assert "a.en" in done.stderr and "news.en has 31" in done.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_a_new_study_with_a_sweep_controls_and_back_translation_is_rehearsed(tmp_path):
    changes = f"""
        datasets:
          back:
            like: toy
            source: en
            target: de
            monolingual: {{files: {DATA}/train.de, run: toy_mle}}
        runs:
          back: {{like: toy_mle, dataset: back, lr: [0.001, 0.002], steps: null, epochs: 2}}
          tuned: {{like: toy-mrt, init: back}}
          mbr: {{reuse: tuned, decode: {{mbr: {{samples: 3}}, alpha: [1, 2]}}}}
        studies: {{toy: {{runs: [back, tuned, mbr], controls: true}}}}
    """
    shown = call(studies.set_up(tmp_path, changes), DOCTOR).stdout
    for run in ("toy_mle", "tuned", "tuned.equal-compute", "mbr"):
        assert re.search(rf"^{run} +1 ", shown, re.MULTILINE)
    assert shown.endswith("toy will run here.\n")
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_a_pretrained_model_and_a_users_reward_are_tried(tmp_path):
    shutil.copytree(transformers_folder("t5"), tmp_path / "t5")
    changes = """
        runs:
          t5: {dataset: toy, pretrained: ./t5, steps: 0}
          own:
            {init: t5, lora: 2, steps: 4, batch_tokens: 50, objective: {name: mrt, reward: "own:f"}}
        studies: {toy: {runs: [t5, own]}}
    """
    studies.set_up(tmp_path, changes)
    (tmp_path / "own.py").write_text("def f(hypotheses):\n    return []\n")
    assert "runs.own" in call(tmp_path, DOCTOR, status=1).stderr
    (tmp_path / "own.py").write_text(
        "def f(hypotheses, references):\n    return [len(x) for x in hypotheses]\n"
    )
    shown = call(tmp_path, DOCTOR).stdout
    assert re.search(r"^t5 +1 +0 .*\nown +1 +4 ", shown, re.MULTILINE)
    assert "dataset toy:" in shown


@pytest.mark.parametrize(("limit", "told"), [(999, (0, 1)), (1000, (1, 0)), (1400, (0, 0))])
def test_a_run_near_its_memory_limit_is_warned_and_one_over_it_refused(limit, told):
    task = Task(A_JOB, megabytes=limit, local=False)
    measured = SimpleNamespace(
        seconds=lambda x: 1, disk_bytes=lambda x: 1, megabytes=lambda x: 1000
    )
    findings = Findings(Agenda([task], cores=1), measured)
    assert (len(findings.warnings()), len(findings.problems())) == told


def test_a_study_that_would_fill_the_disk_is_refused():
    measured = SimpleNamespace(
        seconds=lambda x: 1, disk_bytes=lambda x: 2**70, megabytes=lambda x: 1
    )
    (problem,) = Findings(Agenda([Task(A_JOB)], cores=1), measured).problems()
    assert "disk" in problem


def test_only_what_changes_a_steps_cost_makes_a_new_kind(tmp_path, monkeypatch):
    monkeypatch.chdir(studies.set_up(tmp_path))
    runs = {
        "slower": {"like": "toy_mle", "lr": 0.0001, "steps": 9},
        "wider": {"like": "toy_mle", "model": {"width": 64}},
        "from-slower": {"like": "toy-mrt", "init": "slower"},
        "from-wider": {"like": "toy-mrt", "init": "wider"},
        "more": {"like": "toy-mrt", "objective": {"samples": 20}},
    }
    config = studies.CONFIG | {"runs": studies.CONFIG["runs"] | runs}
    jobs = plan_targets(load_experiment(config), config["runs"]).jobs.values()
    tried = [job.names["run"] for job in representatives(list(jobs)).values()]
    assert tried == ["toy_mle", "toy-mrt", "wider", "from-wider", "more"]
