import pytest
import torch

from minrisk.config.decoding import Decoding
from minrisk.config.objectives import MleSettings
from minrisk.data.sequences import Sequences
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.search.translate import translate
from toys import IDS_ONLY, batch_of, sentences, take_gradient, token_log_probs, toy_model


@pytest.mark.parametrize("name", ["pre-norm", "chat"])
def test_it_is_mle_on_the_starts_beam_output_however_far_the_model_has_moved(name):
    model, sources = toy_model(name), sentences([4, 2, 6])
    targets = translate(model, sources, Decoding(beam=3))
    settings = MleSettings(self_training=3, label_smoothing=0, dropout=False, normalize="sentences")
    objective = build_objective(settings, Compute(9), model, IDS_ONLY)
    model.load_state_dict(toy_model(name, seed=1).state_dict())
    assert translate(model, sources, Decoding(beam=3)) != targets
    pairs = zip(sources.tolist(), targets, strict=True)
    (-sum(token_log_probs(model, *pair).sum() for pair in pairs) / 3).backward()
    expected = take_gradient(model)
    objective.backward(model, batch_of(sources, Sequences.of(sources.tolist())), RunningMeans())
    torch.testing.assert_close(take_gradient(model), expected)
