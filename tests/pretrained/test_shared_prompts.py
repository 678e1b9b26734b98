"""A decoder-only model reads a prompt once for all its samples, whatever its kind of attention."""

import numpy as np
import pytest
import torch
import transformers as hf

from minrisk.data.sequences import Sequences
from minrisk.models.layout import similar_rows
from minrisk.models.pretrained import padding
from minrisk.models.pretrained.decoder_only import DecoderOnly
from tiny_models import tiny_codec
from toys import take_gradient

SIZES = {"vocab_size": 320, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WIDTHS = {"intermediate_size": 16, "num_key_value_heads": 1}
# Each family's own settings: rotary or learned positions, ALiBi, a window, a recurrent layer.
FAMILIES = {
    "llama": WIDTHS,
    "gpt2": {},
    "bloom": {},
    "mistral": WIDTHS | {"sliding_window": 5},
    "lfm2": WIDTHS | {"layer_types": ["conv", "full_attention"]},
}
SOURCES = Sequences.of([[5, 6, 7, 8, 9, 2], [10, 2], [11, 12, 2]])
TARGETS = Sequences.of([[20, 21, 2], [2], [22, 23, 24, 25, 26, 27, 28], [29, 2], [30, 2], [31, 2]])
SOURCE_INDEX = np.array([0, 0, 0, 1, 2, 2])


@pytest.fixture(autouse=True, params=[100, 1])
def most_padding(request, monkeypatch):
    """The targets go on from one cache in one padded call, or in several as in a large chunk."""
    monkeypatch.setattr(
        padding, "similar_rows", lambda lengths, most: similar_rows(lengths, request.param)
    )


def model_of(family):
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(family, initializer_range=0.4, **SIZES, **FAMILIES[family])
    network = hf.AutoModelForCausalLM.from_config(config)
    return DecoderOnly(network, tiny_codec("chat").frame).eval()


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_and_gradient_are_those_of_each_pair_alone(family):
    model = model_of(family)
    rows = np.arange(len(TARGETS))[:, None]
    pairs = ((SOURCES.select(SOURCE_INDEX[row]), TARGETS.select(row)) for row in rows)
    expected = torch.cat([model.own_logits(*pair) for pair in pairs])
    found = model.logits(model.decode(model.encode(SOURCES), TARGETS, SOURCE_INDEX))
    assert torch.allclose(found, expected, atol=1e-4)

    direction, gradients = torch.randn_like(expected), []
    for logits in (expected, found):
        logits.backward(direction)
        gradients.append(take_gradient(model))
    assert (gradients[1] - gradients[0]).norm() < 1e-4 * gradients[0].norm()


def test_a_prompt_is_read_once():
    model, read = model_of("llama"), []
    model.network.get_input_embeddings().register_forward_pre_hook(
        lambda table, inputs: read.append(inputs[0].flatten())
    )
    model.decode(model.encode(SOURCES), TARGETS, SOURCE_INDEX)
    assert [int((torch.cat(read) == piece).sum()) for piece in (5, 10, 11)] == [1, 1, 1]
