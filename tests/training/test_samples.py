"""samples.jsonl: what was rewarded in each validation's step."""

import json
import sys
from pathlib import Path

import in_process
from minrisk.objectives.sample_log import SampleLog
from minrisk.storage import read_json

SHORT = {"samples": 2, "length_ratio": 0, "length_margin": 4}
REWARD = """
import json

def score(hypotheses, references, sources):
    with open("seen.jsonl", "a") as file:
        file.writelines(json.dumps([*x, len(x[1])]) + "\\n" for x in zip(sources, hypotheses))
    return list(map(len, hypotheses))
"""


def rows(file):
    return list(map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()))


def test_it_holds_what_the_reward_saw_resumes_and_changes_nothing(train, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("noting_reward.py").write_text(REWARD)
    start = train("start", steps=2)
    settings = {"objective": {"name": "grpo", "reward": "noting_reward:score", **SHORT}}
    settings |= {"init": start, "steps": 5, "validate_every": 2, "save_every": 3, "guard": False}
    settings |= {"batch_sentences": 5, "batch_tokens": None, "valid_sentences": 1, "select": "last"}
    alone = train("alone", **settings)
    found = rows(alone.samples)
    assert [x["step"] for x in found] == [2] * 8 + [4] * 8 + [5] * 8
    assert all([x["source"], x["text"], x["reward"]] in rows("seen.jsonl") for x in found)
    assert not start.samples.exists() and not (start.model / "samples.jsonl").exists()

    broken = train("broken", 4, **settings)
    assert rows(broken.samples) == found[:16]
    max(broken.checkpoints.iterdir()).unlink()  # as if it had been killed before that save
    assert rows(train("broken", 0, **settings).samples) == found[:8]
    assert rows(train("broken", **settings).model / "samples.jsonl") == found

    monkeypatch.setattr(SampleLog, "add", lambda *_: None)
    silent = train("silent", **settings)
    for name in ("model.safetensors", "curves.json"):  # the curves count the operations
        assert (silent.model / name).read_bytes() == (alone.model / name).read_bytes()


def test_it_is_published_for_a_run_and_for_a_row_that_reuses_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_process.set_up("runs: {again: {reuse: mrt}}")
    in_process.run("results/runs/again/seed-1/model")
    own, again = (Path(f"results/runs/{x}/seed-1/samples.jsonl") for x in ("mrt", "again"))
    assert rows(own) == rows(again) == rows(own.parent / "model/samples.jsonl")
    assert rows(own)[0].keys() == {"step", "source", "text", "reward"}
    assert rows(own)[0]["step"] == read_json(own.parent / "model/provenance.json")["steps"]
    assert not Path("results/runs/mle/seed-1/samples.jsonl").exists()
