"""Named tensors, which may be sharded, and their files: safetensors, so loading runs no code."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from minrisk.errors import UserError
from minrisk.storage import staged

Tensors = dict[str, Tensor]

PIECE_BYTES = 2**26  # that come to the host at once
_DTYPES = {
    **{torch.float64: "F64", torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16"},
    **{torch.int64: "I64", torch.int32: "I32", torch.uint8: "U8", torch.bool: "BOOL"},
}


def is_sharded(tensor: Tensor) -> bool:
    """Importing DTensor takes a second, and without it there is none."""
    library = sys.modules.get("torch.distributed.tensor")
    return library is not None and isinstance(tensor, library.DTensor)


def whole(tensor: Any) -> Tensor:
    """Of a sharded tensor, every process must ask."""
    if not is_sharded(tensor):
        return tensor
    return tensor.to(tensor.device_mesh.device_type).full_tensor()


def placed_like(value: Tensor, weight: Any, device: torch.device | str) -> Tensor:
    """A copy on that device. If the weight is sharded, it is this process's share."""
    if is_sharded(weight) and not is_sharded(value) and value.shape == weight.shape:
        from torch.distributed.tensor import distribute_tensor

        value = distribute_tensor(value, weight.device_mesh, weight.placements, src_data_rank=None)
    return value.detach().to(device, copy=True)


@torch.no_grad()
def zero_row_(table: Tensor, row: int) -> None:
    if is_sharded(table):  # only one process holds it
        kept = torch.arange(len(table))[:, None] != row
        table.mul_(placed_like(kept.expand_as(table), table, table.device))
    else:
        table[row] = 0


def zero_loss(weights: Iterable[Tensor]) -> Tensor:
    """Its backward pass reaches each of the weights, and so has their gradients reduced."""
    return torch.stack([weight.sum() for weight in weights]).sum() * 0


def _pieces(tensor: Tensor) -> Iterator[memoryview]:
    for piece in whole(tensor.detach()).flatten().split(PIECE_BYTES // tensor.element_size()):
        yield piece.cpu().contiguous().view(torch.uint8).numpy().data


def _in_order(tensors: Tensors) -> Tensors:
    """The widest first, so that each starts at a multiple of its width."""
    return dict(sorted(tensors.items(), key=lambda item: (-item[1].element_size(), item[0])))


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    """A piece at a time. The library's own writer needs them all on the host at once."""
    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    tensors, end = _in_order(tensors), 0
    for name, x in tensors.items():
        offsets = [end, end := end + x.numel() * x.element_size()]
        header[name] = {"dtype": _DTYPES[x.dtype], "shape": x.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with staged(path) as scratch, scratch.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            file.writelines(_pieces(tensor))
        file.flush()
        os.fsync(file.fileno())


def lend_shards(tensors: Tensors) -> None:
    """What the other processes do while one calls `write_tensors`."""
    for tensor in _in_order(tensors).values():
        whole(tensor.detach())


def map_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    """With its metadata. They are read as they are used, so copy any that must outlive the file."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None


def read_tensors(path: Path) -> Tensors:
    return {name: tensor.clone() for name, tensor in map_tensors(path)[0].items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def on_host(values: Tensors, weights: Tensors) -> Tensors:
    """Copies, each sharded as the weight of its name is."""
    return {name: placed_like(value, weights[name], "cpu") for name, value in values.items()}


@torch.no_grad()
def assign(weights: Tensors, values: Tensors) -> None:
    for name, weight in weights.items():
        value = values[name]
        weight.copy_(placed_like(value, weight, weight.device) if is_sharded(weight) else value)
