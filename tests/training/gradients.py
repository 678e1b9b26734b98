"""Saves one update's gradient for each objective. It runs alone and under torchrun."""

import sys

import torch

from minrisk.config.presets import Presets
from minrisk.data.batching import Batches
from minrisk.models.lora import add_adapters
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.training.learner import Learner
from minrisk.training.parallel import ProcessGroup, leave
from tiny_models import tiny_folder
from toys import IDS_ONLY, OBJECTIVES, PLAIN_MRT, pairs_of, sentences, take_gradient, toy_model

CASES = {
    "mle": {"objective": {"name": "mle", "dropout": False}, "accumulate": 2},
    "one-sentence": {"objective": {"name": "mle", "dropout": False}, "batch_sentences": 1},
    "mrt": {"objective": {**PLAIN_MRT, "mle_weight": 0.01}},
    "reinforce": {"objective": {"name": "reinforce", "baseline": "samples", "shaping": True}},
    "grpo": {"objective": OBJECTIVES["grpo"], "optimizer": "sgd"},
    "dpo": {"objective": OBJECTIVES["dpo"]},
    "lora": {"objective": PLAIN_MRT, "lora": 2},
    "mixer": {"objective": {"name": "mixer", "start": 0, "end": 2, "dropout": False}},
}

if __name__ == "__main__":
    pretrained = tiny_folder("t5").model.double()  # once they are a group, only one process saves
    processes, gradients = ProcessGroup(torch.device("cpu")), {}
    for name, entry in CASES.items():
        run = Presets().resolve({"batch_sentences": 5, **entry}, "", finetuning=True)
        model = toy_model("general" if name == "mixer" else "pre-norm")
        if run.lora:
            add_adapters(model := pretrained, run.lora)
        objective = build_objective(run.objective, Compute(12), model, IDS_ONLY).double()
        batches = Batches(
            pairs_of(sentences(range(2, 12)), sentences(range(12, 2, -1))), run, 1, 99
        )
        learner = Learner(model, objective, batches, processes)
        learner.update(1, RunningMeans())
        gradients[name] = take_gradient(model, objective)
    if processes.is_main:
        torch.save(gradients, sys.argv[1])
    processes.close()
    leave(0)
