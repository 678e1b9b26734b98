"""The toy study from raw text to its table, and the commands around it."""

import csv
import re
import shutil
import sys

import pytest

import in_process
import studies
from minrisk.storage import read_json, sha256
from studies import DATA, MINRISK, call
from toys import write_pairs

MODEL = "results/runs/toy-mrt/seed-1/model"


def test_the_tables_scores_are_the_sacrebleu_commands_on_the_written_files(finished):
    folder, printed = finished
    with (folder / "results/studies/toy/table.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [(row["run"], row["test"], row["seed"]) for row in rows] == [
        ("toy_mle", "news", "1"),
        ("toy-mrt", "news", "1"),
    ]
    for row in rows:
        output = f"results/runs/{row['run']}/seed-1/news.txt"
        command = [sys.executable, "-m", "sacrebleu", f"{DATA}/news.en", "-i", output]
        scores = call(folder, [*command, "-m", "bleu", "chrf", "-b", "-w", "2"]).stdout
        assert re.findall(r"[\d.]+", scores) == [row["bleu"], row["chrf"]]
        assert 20 < float(row["bleu"]) < 100
        assert re.search(rf"\| {row['run']} .* {row['bleu']} ", printed)


def test_a_run_shows_its_progress_and_keeps_snakemakes_output_in_a_log(finished):
    folder, printed = finished
    assert re.search(r"pretrain toy_mle, seed 1: step 120/120  loss [\d.]+", printed)
    assert "binarize toy, test news" in printed
    (log,) = folder.glob("results/logs/snakemake/*.log")
    assert "Building DAG" in log.read_text() and "rule pretrain:" in log.read_text()
    assert "DAG" not in printed and "jobid" not in printed


def test_each_of_a_studys_files_is_published_under_its_own_name(finished):
    (stored,) = finished[0].glob("results/store/table/*")
    published = {x.name: x for x in finished[0].glob("results/studies/toy/*.*")}
    assert "statistics.json.xz" in published
    assert all(x.read_bytes() == (stored / name).read_bytes() for name, x in published.items())


def test_a_finished_study_prints_its_table_again(moved):
    assert "| toy-mrt " in studies.run(moved, verbose=False)


def test_a_model_folder_translates_alone_and_line_for_line(finished, tmp_path):
    folder, _ = finished
    shutil.copytree(folder / MODEL, tmp_path / "model")
    source = (folder / DATA / "news.de").read_text(encoding="utf-8")
    text = f"{source}\n   \n{'! ' * 20}\nzwei\u2028drei"
    done = call(tmp_path, [*MINRISK, "translate", "model", "--batch-tokens", "20"], text)
    lines = done.stdout.split("\n")
    assert lines[:30] == (folder / MODEL).with_name("news.txt").read_text().splitlines()
    assert (len(lines), lines[30:32]) == (35, ["", ""])
    refusal = call(tmp_path, [*MINRISK, "translate", "."], "", status=1)
    assert "not a minrisk model folder" in refusal.stderr


def test_models_and_tables_record_where_they_came_from(finished):
    folder, _ = finished
    record = read_json(folder / MODEL / "provenance.json")
    assert (record["seed"], record["settings"]["objective"]["kind"]) == (1, "mrt")
    assert record["data"]["train"]["source"] == sha256(
        folder / "results/data/toy/binary/train/source.ids"
    )
    assert record["init"] == sha256(folder / "results/runs/toy_mle/seed-1/model/model.safetensors")
    assert record["versions"]["torch"] and record["hardware"]
    assert read_json(folder / "results/studies/toy/provenance.json")["rows"][1]["model"] == record
    assert not list(folder.glob("results/runs/*/*/checkpoints"))


def test_status_shows_each_run(moved):
    assert re.search(
        r"toy-mrt +1 +done +40/40 +bleu [\d.]+ .*training\.log",
        call(moved, [*MINRISK, "status"]).stdout,
    )
    shutil.rmtree(moved / "results/store/finetune")
    changes = "{runs: {x: {reuse: toy_mle}}, studies: {toy: {runs: [toy_mle, toy-mrt, x]}}}"
    studies.configure(moved, changes)
    shown = call(moved, [*MINRISK, "status", "toy", "--configfile", "toy.yaml"]).stdout
    assert re.search(r"x \(reuses toy_mle\) +1 +done +120/120", shown)
    assert re.search(r"toy_mle +1 +done.*\ntoy-mrt +1 +waiting", shown)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("datasets: {toy: {valid: absent}}", "datasets.toy: absent.de: no such file"),
        ("datasets: {toy: {valid: 'a {b}'}}", "a {b}.de: Snakemake reads {b} as a placeholder"),
        ("runs: {toy_mle: {stepz: 1}}", "runs.toy_mle.stepz: unknown key. Did you mean 'steps'?"),
    ],
)
def test_a_mistake_in_the_config_stops_before_any_job(tmp_path, changes, message):
    printed = studies.run(studies.set_up(tmp_path, changes), status=1)
    assert printed.count(message) == 1
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_unequal_line_counts_are_reported_last_and_before_any_training(tmp_path):
    with (studies.set_up(tmp_path) / DATA / "news.en").open("a") as file:
        file.write("one more\n")
    printed = studies.run(tmp_path, "--retries=2", "--cores=1", status=1)
    last_message = printed[printed.rindex("minrisk: error: ") :]
    assert f"{DATA}/news.de has 30 lines, but {DATA}/news.en has 31" in last_message
    assert "Exiting" not in last_message and "WorkflowError" not in last_message
    assert not (tmp_path / "results/data/toy/tokenized/test-news").exists()
    assert not (tmp_path / "results/runs").exists()


@pytest.mark.slow
def test_a_run_with_several_gpus_trains_in_as_many_processes(moved, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    studies.configure(moved, "runs: {toy-mrt: {gpus: 2, steps: 4}}")
    studies.run(moved, "--until", "finetune")
    provenance = read_json(moved / MODEL / "provenance.json")
    assert (provenance["processes"], provenance["steps"]) == (2, 4)


@pytest.mark.slow
def test_one_command_adds_seeds_until_it_may_add_no_more(moved):
    """Three new lines can give no verdict."""
    write_pairs(moved / DATA / "news", [(f"eins {n}", f"one {n}") for n in range(3)])
    runs = "{toy_mle: {seed: 1}, toy-mrt: {steps: 1, select: last, guard: false}}"
    studies.configure(
        moved, f"{{beams: [], runs: {runs}, studies: {{toy: {{seeds: {{up_to: 4}}}}}}}}"
    )
    assert studies.planned(moved)["finetune"] == 3
    printed = studies.run(moved, verbose=False)
    assert re.search(r"done in \S+: finetune toy-mrt, seed 4", printed)
    assert len(re.findall(r"(?m)^toy-mrt: cannot tell\..* 4 seeds, 3 lines", printed)) == 1
    assert [row["seeds"] for row in in_process.verdicts(moved)] == ["4"]
    assert studies.planned(moved) == {}


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine may have a GPU")
def test_the_default_target_names_its_cost_instead_of_starting(tmp_path):
    # Should the guard fail, a mirror that is no folder stops every download.
    command = [*MINRISK, "run", "--cores=1", "--config", "mirror=absent"]
    refusal = call(tmp_path, command, status=1).stderr
    assert all(words in refusal for words in ("months", "`demo`", "`thesis-small`"))
    assert not (tmp_path / "results").exists()
    listing = call(tmp_path, [*command, "--dry-run"])
    assert re.search(r"^finetune +10$", listing.stdout + listing.stderr, re.MULTILINE)


def test_init_keeps_what_exists_and_its_config_is_used(tmp_path):
    call(tmp_path, [*MINRISK, "init", "."])
    assert "data/train.de" in call(tmp_path, [*MINRISK, "run", "mine"], status=1).stderr
    (refusal,) = call(tmp_path, [*MINRISK, "run", "mien"], status=1).stderr.splitlines()
    assert refusal.endswith("Did you mean 'mine'?")
    (tmp_path / "config.yaml").write_text("runs: [\n")
    call(tmp_path, [*MINRISK, "init", "."])
    assert "line 2" in call(tmp_path, [*MINRISK, "run", "demo", "-n"], status=1).stderr
