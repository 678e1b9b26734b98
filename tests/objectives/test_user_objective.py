"""A user's loss against autograd on its plain formula."""

import pytest
import torch
from nltk.translate.gleu_score import sentence_gleu

from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from toys import (
    OBJECTIVES,
    batch_of,
    objective_of,
    sentences,
    take_gradient,
    token_log_probs,
    toy_model,
)

BATCH = batch_of(sentences([4, 2, 6]), sentences([3, 4, 5], seed=1), step=2)


@pytest.mark.parametrize(("name", "chunk_tokens"), [("pre-norm", 1), ("chat", 999)])
def test_the_model_and_the_loss_get_autograds_gradient(name, chunk_tokens):
    model, start, loss = toy_model(name), toy_model(name), 0
    objective = objective_of(OBJECTIVES["own"], Compute(chunk_tokens), model)
    model.load_state_dict(toy_model(name, seed=1).state_dict())
    drawn = objective.candidates(model, model.encode(BATCH.sources), BATCH, RunningMeans())
    pairs = BATCH.select(drawn.source_index)
    for source, reference, y in zip(
        pairs.sources.tolist(), pairs.targets.tolist(), drawn.sequences.tolist(), strict=True
    ):
        moved = (token_log_probs(model, source, y) - token_log_probs(start, source, y)).mean()
        advantage = sentence_gleu([reference], y) - objective.own.baseline
        loss = loss + (advantage * (moved + 2)) ** 2 / len(drawn)
    loss.backward()
    expected = take_gradient(model, objective)
    objective.backward(model, BATCH, RunningMeans())
    torch.testing.assert_close(take_gradient(model, objective), expected)
