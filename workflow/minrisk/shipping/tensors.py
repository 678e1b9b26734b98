"""Tensor files. They are safetensors, so loading one runs no code."""

import os
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from minrisk.errors import UserError
from minrisk.storage import staged

Tensors = dict[str, Tensor]


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    with staged(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode  # safetensors would make the file private
        try:
            save_file(
                {name: x.cpu().contiguous() for name, x in tensors.items()}, scratch, metadata
            )
        except SafetensorError as error:
            raise UserError(f"could not write {path}: {error}") from None
        scratch.chmod(mode)
        with scratch.open("rb") as file:
            os.fsync(file.fileno())


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            # A copy, so that nothing stays mapped to a file that will be pruned.
            names = file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


@torch.no_grad()
def assign(weights: Tensors, values: Tensors) -> None:
    for name, weight in weights.items():
        weight.copy_(values[name])
