"""Products that oneDNN takes over from torch's operators give what those do."""

import itertools

import pytest
import torch
from torch.nn import functional

from minrisk.models import wide_products

pytestmark = pytest.mark.skipif(not wide_products.has_onednn_operators(), reason="only on x86")


@pytest.fixture
def taken_over(monkeypatch):
    """On any x86 CPU, and for products of any size. It collects their shapes."""
    shapes, linear = [], wide_products.onednn_linear

    def watched(inputs, *others):
        shapes.append(inputs.shape)
        return linear(inputs, *others)

    monkeypatch.setattr(wide_products, "onednn_linear", watched)
    monkeypatch.setattr(wide_products, "FEWEST_MULTIPLICATIONS", 1)
    monkeypatch.setattr(wide_products, "SHORTEST_SIDE", 1)
    library = wide_products.widen_products(torch.device("cpu")) or wide_products.onednn_products()
    yield shapes
    del library


def layouts(rows, columns):
    """Plain, transposed, with gaps between its rows, and one row repeated."""
    yield torch.randn(rows, columns)
    yield torch.randn(columns, rows).T
    yield torch.randn(rows, columns + 3)[:, 1:-2]
    yield torch.randn(columns).expand(rows, -1)


@pytest.mark.parametrize("sizes", [(37, 19, 5), (5, 19, 37), (1, 7, 1), (6, 1, 6)])
def test_each_operator_is_exact_in_every_layout(sizes, taken_over):
    torch.manual_seed(0)
    rows, inner, columns = sizes
    for left, right in itertools.product(layouts(rows, inner), list(layouts(inner, columns))):
        exact, bias, total = (
            left.double() @ right.double(),
            torch.randn(columns),
            torch.ones(rows, columns),
        )
        before = len(taken_over)
        found = [left @ right, torch.addmm(bias, left, right), total.addmm_(left, right)]
        assert len(taken_over) == before + 3
        assert found[2] is total and all(x.is_contiguous() for x in found)
        for x, expected in zip(found, (exact, exact + bias, exact + 1), strict=True):
            torch.testing.assert_close(x, expected.float(), atol=1e-5, rtol=0)


def test_a_layers_gradients_are_exact(taken_over):
    torch.manual_seed(0)
    given, gradients = [torch.randn(2, 9, 7), torch.randn(11, 7), torch.randn(11)], []
    for dtype in (torch.float32, torch.float64):
        parts = [x.to(dtype, copy=True).requires_grad_() for x in given]
        gradients.append(torch.autograd.grad(functional.linear(*parts).sin().sum(), parts))
    assert len(taken_over) == 3
    torch.testing.assert_close(*gradients, check_dtype=False, atol=1e-4, rtol=0)


def test_all_else_is_left_to_torch(taken_over):
    left, right = torch.ones(4, 3), torch.ones(3, 5)
    assert (torch.addmm(torch.ones(5), left, right, beta=2, alpha=3) == 11).all()
    assert (torch.addmm(torch.ones(4, 1), left, right) == 4).all()
    assert (torch.ones(4, 5).addmm_(left, right, alpha=2) == 7).all()
    assert (left.bfloat16() @ right.bfloat16() == 3).all()
    assert (left[:0] @ right).shape == (0, 5)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        left @ left
    assert not taken_over
