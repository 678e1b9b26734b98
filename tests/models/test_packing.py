"""Weights that are packed for search give what plain ones do."""

import pytest
import torch
from torch.nn import functional

from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Sequences
from minrisk.models import frozen, packing
from minrisk.models.fixed_weights import searching
from minrisk.models.lora import add_adapters
from minrisk.models.softmax import TABLE_PART
from minrisk.search.translate import n_best
from tiny_models import tiny_folder
from toys import toy_model

pytestmark = pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="only x86 packs")
SOURCES = Sequences.of([[5, 6, 7, 8, 9, 2], [10, 2], [11, 12, 2]])


@pytest.fixture
def packed(monkeypatch):
    """Every weight is large enough to pack. It collects those that were."""
    monkeypatch.setattr(packing, "SMALLEST_WEIGHT", 1)
    weights, pack = [], torch.ops.mkldnn._reorder_linear_weight

    def watched(weight, rows):
        weights.append(weight)
        return pack(weight, rows)

    monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", watched)
    return weights


@pytest.mark.parametrize("rows", [(0,), (1,), (8,), (9,), (3, 7), (2, 0), (300,)])
@torch.no_grad()
def test_a_packed_product_is_the_plain_one(rows):
    torch.manual_seed(0)
    weight, bias = torch.randn(2 * TABLE_PART + 3, 37), torch.randn(2 * TABLE_PART + 3)
    inputs = torch.randn(*rows, 50)[..., 5:42]  # not contiguous
    for found, expected in (
        (packing.PackedLinear(weight, bias)(inputs), functional.linear(inputs, weight, bias)),
        (packing.PackedTable(weight)(inputs), inputs @ weight.T),
    ):
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "lora"),
    [("pre-norm", False), ("general", False), ("t5", True), ("marian", False), ("chat", True)],
)
def test_search_finds_the_same_with_packed_weights_and_sees_each_update(name, lora, packed):
    model = toy_model(name, 20).float() if name in ("pre-norm", "general") else None
    model = model or tiny_folder(name).model
    if lora:
        add_adapters(model, 2)
    for update in range(2):
        torch.manual_seed(update)
        with torch.no_grad():
            for weight in model.trained_weights().values():
                weight += 0.05 * torch.randn_like(weight)
        expected = n_best(model, SOURCES, Decoding(beam=3), 3)
        with searching(model, bfloat16=False):
            found = n_best(model, SOURCES, Decoding(beam=3), 3)
        assert found.sequences.tolist() == expected.sequences.tolist()
        assert found.log_probs == pytest.approx(expected.log_probs, abs=1e-3)
    assert any(len(weight) == model.vocabulary_size for weight in packed)


@pytest.mark.parametrize("rows", [0, 1, 9, 2 * packing.FEED_FORWARD_ROWS + 3])
@torch.no_grad()
def test_a_packed_feed_forward_is_the_plain_one_and_keeps_its_dropout(rows, packed):
    model = toy_model().float()
    block, inputs = model.decoder.layers[0].feed_forward, torch.randn(rows, model.width)
    block[2].rate = 0.5
    for training in (False, True):
        model.train(training)
        torch.manual_seed(0)
        expected = block(inputs)
        with searching(model, bfloat16=False):
            torch.manual_seed(0)
            assert "forward" in vars(block)
            torch.testing.assert_close(block(inputs), expected, atol=1e-4, rtol=0)


def test_a_large_model_is_not_copied(packed, monkeypatch):
    monkeypatch.setattr(frozen, "LARGE", 100)
    model = toy_model(vocabulary=20).float()
    with searching(model, bfloat16=False):
        n_best(model, SOURCES, Decoding(), 1)
    assert not packed


def test_a_torch_without_the_private_operators_gives_the_same_product(monkeypatch):
    weight, inputs = torch.randn(512, 256), torch.randn(3, 256)
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert torch.allclose(packing.product_with(weight)(inputs), inputs @ weight.T, atol=1e-4)


@pytest.mark.parametrize("rows", [0, 1, 3, 9, 70, 300])
@torch.no_grad()
def test_a_product_in_bfloat16_is_the_plain_one(rows):
    torch.manual_seed(0)
    weight, bias = torch.randn(512, 256).bfloat16(), torch.randn(512).bfloat16()
    inputs = torch.randn(rows, 256)
    exact = functional.linear(inputs.bfloat16().double(), weight.double(), bias.double())
    found = packing.product_with(weight, bias)(inputs)
    torch.testing.assert_close(found.double(), exact, rtol=0.01, atol=0.05)
