"""An objective that needs all that the interface offers, written as a contributor would."""

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from minrisk.config.objectives import MrtSettings
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.rollouts import Rollouts
from minrisk.objectives.sequence import SequenceObjective
from toys import IDS_ONLY, batch_of, sentences, take_gradient, token_log_probs, toy_model


class Preference(SequenceObjective):
    """Prefers a source's first sample to its second, relative to the start. It also fits a
    critic, with an optimiser of its own, to a running total that only a checkpoint remembers."""

    compares_hypotheses = reads_start = True

    def __init__(self, *parts):
        super().__init__(*parts)
        self.critic, self.total = nn.Parameter(torch.zeros(())), torch.zeros(())

    def collect(self, model, memory, batch, means):
        self.total = self.total + len(batch)
        return Rollouts(self.candidates(model, memory, batch, means))

    def loss(self, chunk, means):
        first, second = (
            chunk.sum_by_hypothesis(chunk.log_probs - chunk.start_log_probs).view(-1, 2).T
        )
        return -nn.functional.logsigmoid(first - second).sum() + (self.critic - self.total) ** 2

    def own_optimizers(self):
        return [torch.optim.Adam([self.critic], 0.5)]

    def saved_state(self):
        return {"total": self.total}

    def restore_state(self, state):
        self.total = state["total"]


def test_a_loss_that_is_not_linear_has_autograds_gradient_in_the_smallest_chunks():
    model, start, batch = (
        toy_model(),
        toy_model(),
        batch_of(sentences([4, 2, 6]), sentences([3, 4, 5])),
    )
    objective = Preference(MrtSettings(samples=2), Compute(1), model, IDS_ONLY)
    model.load_state_dict(toy_model(seed=1).state_dict())
    drawn = objective.candidates(model, model.encode(batch.sources), batch, RunningMeans())
    pairs = zip(
        batch.sources.select(drawn.source_index).tolist(), drawn.sequences.tolist(), strict=True
    )
    ratios = torch.stack(
        [(token_log_probs(model, *x) - token_log_probs(start, *x)).sum() for x in pairs]
    )
    (-nn.functional.logsigmoid(ratios[::2] - ratios[1::2]).mean()).backward()
    expected = take_gradient(model)
    objective.backward(model, batch, RunningMeans())
    torch.testing.assert_close(take_gradient(model), expected)


def test_its_own_optimiser_and_state_resume_exactly(train, monkeypatch):
    monkeypatch.setattr("minrisk.objectives.mrt.Mrt", Preference)
    settings = {"init": train("start", steps=2), "objective": {"name": "mrt", "samples": 2}}
    settings |= {"steps": 4, "batch_tokens": 30, "lr": 1e-3}
    alone, broken = train("alone", **settings), train("broken", 2, **settings)
    train("broken", **settings)
    last = [load_file(max(state.checkpoints.iterdir())) for state in (broken, alone)]
    torch.testing.assert_close(*last, rtol=0, atol=0)
    assert last[0]["weights/objective.critic"] == pytest.approx(4 * 0.5, abs=0.3)
