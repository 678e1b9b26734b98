"""The gated Transformer."""

import pytest
import torch

from minrisk.config.presets import Presets
from minrisk.errors import UserError
from minrisk.models import build_model
from minrisk.models.native.gate import Gate
from minrisk.shipping.export import to_ctranslate2
from toys import TRANSFORMER


def test_a_gate_is_the_papers():
    torch.manual_seed(0)
    gate, x, output = Gate(4), torch.randn(4), torch.randn(4)
    (wr, wz, wg), (ur, uz) = gate.of_output.weight.chunk(3), gate.of_stream.weight.chunk(2)
    y, ug = output.clamp(min=0), gate.of_reset_stream.weight
    r, z = torch.sigmoid(wr @ y + ur @ x), torch.sigmoid(wz @ y + uz @ x - 2)
    expected = (1 - z) * x + z * torch.tanh(wg @ y + ug @ (r * x))
    torch.testing.assert_close(gate(x, output), expected)


def test_the_preset_has_a_gate_for_each_sublayer_and_the_size_of_the_plain_one():
    plain, gated = (
        build_model(Presets().resolve({"model": name}, "", finetuning=False).model, 4000, 4000)
        for name in ("transformer-tiny", "gated-transformer-tiny")
    )
    assert sum(isinstance(part, Gate) for part in gated.modules()) == 3 * 2 + 3 * 3
    sizes = [sum(x.numel() for x in model.parameters()) for model in (plain, gated)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.03)


def test_export_refuses_it_by_name(train, tmp_path):
    folder = train("gated", steps=1, model=TRANSFORMER | {"gated": True}).model
    with pytest.raises(UserError, match="is a gated Transformer"):
        to_ctranslate2(folder, tmp_path / "export", "float32")
    assert not (tmp_path / "export").exists()
