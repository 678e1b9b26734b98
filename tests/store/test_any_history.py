"""After any edits, undos, renames, copies and kills, the results are those of a fresh run."""

import random
import shutil
from pathlib import Path

import pytest
import yaml

import in_process
from minrisk.config.base import overlay
from minrisk.storage import read_json
from toys import write_corpus

ACTIONS = 8
EDITS = [
    "runs: {mle: {steps: 4}}",
    "runs: {mle: {lr: [0.005, 0.02]}}",
    "runs: {mle: {decode: {beam: 2}}}",
    "runs: {mle: {save_every: 3}}",
    "runs: {mrt: {objective: {reward: 'own:score'}}}",
    "runs: {mrt: {lr: 0.02}}",
    "datasets: {toy: {subwords: {size: 45}}}",
    "datasets: {toy: {clean: {max_length: 200}}}",
    "{text: 1}",
    "{code: 2}",
]


def write(state, suffix):
    """`state` is a config, with the seed of its training text and a number in its reward."""
    in_process.set_up()
    write_corpus(Path("data/train"), 80, state["text"])
    code = f"def score(found, expected):\n    return [len(x) ** {state['code']} for x in found]\n"
    Path("own.py").write_text(code)
    text = yaml.safe_dump({key: x for key, x in state.items() if key not in ("text", "code")})
    for name in ("mle", "toy"):
        text = text.replace(name, name + suffix)
    Path("config.yaml").write_text(text)
    return [f"mle{suffix}", "mrt"]


def results(runs):
    """All that is published of the runs, but for when and how fast they were made."""
    found = {}
    for file in (x for run in runs for x in Path("results/runs", run).rglob("*") if x.is_file()):
        if file.name == "provenance.json":
            found[file] = [read_json(file)[key] for key in ("settings", "data", "init", "best")]
        elif file.name == "sweep.json":
            found[file] = [(point["run"], point["score"]) for point in read_json(file)]
        elif file.name != "training.log" and file.parent.name != "tensorboard":
            found[file] = file.read_bytes()
    return found


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_random_history(seed, tmp_path, monkeypatch):
    generator, suffix = random.Random(seed), ""
    history = [in_process.CONFIG | {"text": 0, "code": 1}]
    (tmp_path / "first").mkdir()
    monkeypatch.chdir(tmp_path / "first")
    for number in range(ACTIONS):
        action = generator.choice(["edit", "edit", "undo", "rename", "copy"])
        if action == "edit":
            history.append(overlay(history[-1], yaml.safe_load(generator.choice(EDITS))))
        elif action == "undo":
            history = history[:-1] or history
        elif action == "rename":
            suffix = generator.choice(["", "-a", "-b"])
        else:
            copy = tmp_path / f"copy {number}"
            monkeypatch.chdir(shutil.copytree(".", copy, symlinks=True, copy_function=shutil.copy))
        runs = write(history[-1], suffix)
        in_process.run(*runs, kill=generator.choice([None, generator.randrange(120)]))
    in_process.run(*runs)
    reached, fingerprints = results(runs), [fingerprint for fingerprint, _ in in_process.ran()]
    assert len(fingerprints) == len(set(fingerprints))
    assert not any(Path("results").rglob("*.partial"))
    assert not Path("results/store/displaced").exists()

    (tmp_path / "fresh").mkdir()
    monkeypatch.chdir(tmp_path / "fresh")
    in_process.run(*write(history[-1], suffix))
    assert len(reached) > 15 and reached == results(runs)
