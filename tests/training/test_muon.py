import pytest
import torch

from minrisk.config.models import LstmSettings, TransformerSettings
from minrisk.models import build_model
from minrisk.training.muon import Muon, hidden_matrices, orthogonalized
from toys import LSTM, TRANSFORMER


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_its_steps_are_torchs_within_bfloat16(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (start.clone().requires_grad_() for _ in range(2))
    torchs = torch.optim.Muon([theirs], 0.1, 0.2, adjust_lr_fn="match_rms_adamw")
    muon = Muon([ours], 0.1, 0.2)
    for _ in range(4):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        muon.step()
        torchs.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()


@pytest.mark.parametrize("scale", [1e-10, 1, 1e6])
def test_an_update_is_near_the_exact_polar_factor_however_small_the_gradient(scale):
    torch.manual_seed(0)
    gradient = torch.randn(6, 10)
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    in_their_basis = left.T @ orthogonalized(gradient * scale) @ right.T
    assert (in_their_basis - torch.eye(6)).abs().max() < 0.35


def test_no_gradient_gives_no_update():
    assert not orthogonalized(torch.zeros(3, 4)).any()


@pytest.mark.parametrize("settings", [TransformerSettings(**TRANSFORMER), LstmSettings(**LSTM)])
def test_it_takes_every_matrix_but_those_of_the_vocabulary(settings):
    model = build_model(settings, 51, 51)
    assert hidden_matrices(model) == {
        x for x in model.parameters() if x.dim() == 2 and len(x) != 51
    }
