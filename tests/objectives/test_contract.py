"""Every objective keeps the contract, and the check notices one that does not."""

from functools import partial

import pytest
import torch

from minrisk.objectives.contract import contract_fault
from minrisk.objectives.mrt import Mrt
from toys import OBJECTIVES, batch_of, objective_of, sentences, toy_model

BATCH = batch_of(sentences([4, 2]), sentences([4, 3], seed=1), step=2)


def fault_of(entry, name="pre-norm"):
    model = toy_model(name)
    build = partial(objective_of, entry, model=model, teacher=toy_model(name, seed=1))
    return contract_fault(lambda compute: build(compute).double(), model, BATCH)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_keeps_it(objective):
    """Pretrained models, chat models among them, have the same test in tests/pretrained."""
    assert fault_of(OBJECTIVES[objective]) is None


@pytest.mark.parametrize(
    ("planted", "fault"),
    [
        (torch.mean, "depends on how the batch is chunked"),
        (lambda terms: terms.sum() / 0, "NaN or infinite"),
        (lambda terms: terms.sum() * 0, "no gradient"),
    ],
)
def test_a_planted_fault_is_found(planted, fault, monkeypatch):
    def loss(self, chunk, means):
        return planted(chunk.signals["risk_gradient"] * chunk.log_probs)

    monkeypatch.setattr(Mrt, "loss", loss)
    assert fault in fault_of({"name": "mrt", "reward": "gleu"})
