"""Builds a user's `Loss`, and turns its faults into errors that name their place."""

import inspect
from contextlib import suppress

import torch
from torch import Tensor

from minrisk.config.objectives import UserObjectiveSettings
from minrisk.errors import UserError
from minrisk.objectives.interface import Group, Loss
from minrisk.store.user_imports import failure, import_named


def build_loss(settings: UserObjectiveSettings) -> Loss:
    name = settings.loss
    kind = import_named("objective", name)
    if not (isinstance(kind, type) and issubclass(kind, Loss)) or inspect.isabstract(kind):
        raise UserError(
            f"objective {name} must be a subclass of minrisk.Loss that has `forward(self, group)`"
            f"{_definition(kind)}."
        )
    try:
        loss = kind(**settings.args)
    except Exception as error:
        if error.__traceback__ and error.__traceback__.tb_next is None:  # it never began
            raise UserError(f"objective {name}: `args`: {error}{_definition(kind)}.") from None
        raise failure("objective", name, "could not be built", error) from None
    if not hasattr(loss, "training"):
        raise UserError(
            f"objective {name}: its constructor must call `super().__init__()`{_definition(kind)}."
        )
    return loss


def _definition(code: object) -> str:
    if inspect.isclass(code) or inspect.isroutine(code):
        with suppress(OSError, TypeError):
            return f" ({inspect.getfile(code)}, line {inspect.getsourcelines(code)[1]})"
    return ""


def broken(name: str, loss: Loss, fault: str) -> UserError:
    return UserError(f"objective {name}: {fault}{_definition(loss.forward)}.")


def loss_of(name: str, loss: Loss, group: Group) -> Tensor:
    """A group may have a plain 0, as when its rewards tie."""
    try:
        value = loss(group)
    except Exception as error:
        raise failure("objective", name, "failed", error) from None
    if isinstance(value, int | float):
        return group.rewards.new_tensor(value)
    if not isinstance(value, Tensor) or value.numel() != 1:
        found = f"the shape {list(value.shape)}" if isinstance(value, Tensor) else repr(value)
        raise broken(name, loss, f"`forward` must return one number as a tensor, not {found}")
    return value.reshape(())


def gradient_of(name: str, loss: Loss, value: Tensor, log_probs: Tensor) -> Tensor | None:
    """None if the value does not follow from them."""
    if not value.requires_grad:
        return None
    try:
        return torch.autograd.grad(value, log_probs, allow_unused=True)[0]
    except RuntimeError as error:
        raise broken(name, loss, f"its gradient cannot be computed: {error}") from None


def _made_up_group(rewards: Tensor, reads_start: bool, step: int) -> Group:
    random, count = torch.Generator().manual_seed(0), len(rewards)
    lengths = 3 + torch.arange(count) % 4
    written = torch.arange(int(lengths.max())) < lengths[:, None]
    now, start = -3 * torch.rand(2, *written.shape, generator=random) * written
    now = now.clone().requires_grad_()
    return Group(now, start if reads_start else None, lengths.float(), rewards, step)


def try_loss(settings: UserObjectiveSettings, step: int) -> None:
    """On made-up groups, which needs no model: one whose rewards differ, and one where they tie."""
    name, loss, scale = settings.loss, build_loss(settings), settings.reward.scale
    for tie in (False, True):
        rewards = scale * torch.linspace(0.5 if tie else 1, 0.5 if tie else 0, settings.samples)
        group = _made_up_group(rewards, loss.reads_start, step)
        value = loss_of(name, loss, group)
        gradient = gradient_of(name, loss, value, group.token_log_probs)
        if not value.isfinite() or (gradient is not None and not gradient.isfinite().all()):
            case = " when a group's rewards are all equal" * tie
            raise broken(name, loss, f"its loss or its gradient is NaN or infinite{case}")
        if gradient is None and not tie:
            raise broken(name, loss, "its loss has no gradient in the group's log-probabilities")
