"""Short sharded jobs. Under torchrun, it begins one of each and ends one that was begun alone."""

import itertools
from pathlib import Path

import torch

from minrisk.config.presets import Presets
from minrisk.run_state import RunState
from minrisk.training import job, parallel

SAMPLED = {"length_ratio": 0, "length_margin": 5, "samples": 3, "dropout": False, "epsilon": 0}
REWARDED = SAMPLED | {"reward": "chrf"}
# By name: the start, and the run's settings.
CASES = {
    "mle": (
        "t5",
        {
            "objective": {"name": "mle", "dropout": False},
            "clip": 0.1,
            "average": 2,
            "validate_every": 1,
        },
    ),
    "muon": ("marian", {"objective": {"name": "rdrop", "dropout": False}, "optimizer": "muon"}),
    "mrt": ("t5", {"objective": {"name": "mrt", **REWARDED, "kl": 0.01, "mle_weight": 0.01}}),
    "grpo": (
        "half",
        {
            "objective": {"name": "grpo", **REWARDED, "kl": 0.1, "updates": 2},
            "lora": 2,
            "recompute": True,
        },
    ),
    "dpo": ("half", {"objective": {"name": "dpo", **REWARDED}, "batch_sentences": 1}),
    "distil": ("t5", {"objective": {"name": "distil", **SAMPLED, "teacher": "t5"}, "lora": 2}),
    "own": ("chat", {"objective": {"name": "toys:Weighted", **REWARDED}}),
    "sac": (
        "chat",
        {"objective": {"name": "sac", **REWARDED, "critic_width": 8, "critic_steps": 0}},
    ),
    "styles": ("native", {"objective": {"name": "diversity", **SAMPLED}}),
    "native": ("native", {"objective": {"name": "mrt", **SAMPLED, "mle_weight": 0.1}, "lora": 2}),
}
COMMON = {"steps": 2, "batch_sentences": 3, "chunk_tokens": 100, "precision": "float32"}
COMMON |= {"optimizer": "sgd", "lr": 0.002, "valid_sentences": 2, "valid_beam": 1, "select": "loss"}
COMMON |= {"guard": False, "shard": True}


def train(name, folder, stop_after=None):
    start, entry = CASES[name]
    run, data = Presets().resolve(COMMON | entry, "", finetuning=True), Path(start)
    state = RunState(Path(folder, name))
    teacher = Path("teacher") if run.teacher else None
    work = job.Job(
        run, 1, data / "train", data / "valid", data / "model", state, 1, teacher=teacher
    )
    job.train(work, (step == stop_after for step in itertools.count()).__next__)
    return state


if __name__ == "__main__":
    close, parallel.ProcessGroup.close = parallel.ProcessGroup.close, lambda self: self.any(False)
    for case in CASES:
        train(case, "begun-by-two", stop_after=1)
        train(case, "begun-by-one")
    close(parallel.ProcessGroup(torch.device("cpu")))
    parallel.leave(0)
