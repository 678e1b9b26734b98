"""Data parallelism. Processes share out each batch, so their number does not change the update."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING, NoReturn, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from minrisk.data.batching import Batch
from minrisk.models.base import Model
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.tensors import Tensors, is_sharded, whole, zero_loss

if TYPE_CHECKING:
    from minrisk.training.sharding import Sharding

Value = TypeVar("Value")


class _Anchor(nn.Module):
    """A loss of zero that touches every trained parameter.

    An objective calls backward many times, a number that differs between processes, so all of
    that stays outside DDP. One backward pass through this then has DDP reduce what has built up.
    """

    def __init__(self, trained: list[Tensor]) -> None:
        super().__init__()
        self.trained = nn.ParameterList(trained)

    def forward(self) -> Tensor:
        return zero_loss(self.trained)


def leave(status: int) -> NoReturn:
    """End one of several processes, without Python's own shutdown.

    A sharded model keeps gloo's threads alive. One that frees its last tensor during that shutdown
    aborts the process, and a finished run would count as failed.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


class ProcessGroup:
    """The processes that train one run. Without torchrun it is this one alone."""

    def __init__(self, device: torch.device, shard: bool = False) -> None:
        self.device, self.rank = device, int(os.environ.get("RANK", "0"))
        self.size = int(os.environ.get("WORLD_SIZE", "1"))
        self._synchronizer: DistributedDataParallel | None = None
        if self.size > 1 and not distributed.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
            # The others wait while the main one validates and saves.
            distributed.init_process_group(backend, timeout=timedelta(hours=2))
        self.sharding: Sharding | None = None
        if shard and self.size > 1:
            from minrisk.training import sharding  # FSDP takes a second to import

            self.sharding = sharding.Sharding(device, self.size)

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def adopt(self, trained: list[Tensor]) -> None:
        """FSDP sums the gradients of sharded weights, and DDP those of any others."""
        if self.size > 1 and (replicated := [x for x in trained if not is_sharded(x)]):
            self._synchronizer = DistributedDataParallel(_Anchor(replicated))

    def using_models(self, learning: bool = False) -> AbstractContextManager[None]:
        """Every process enters this block, in which any of them may run a model."""
        return self.sharding.in_use(learning) if self.sharding else nullcontext()

    def whole_weights(self, model: Model) -> Tensors | None:
        """Every process asks. The main one gets a sharded model's, but for a frozen base.

        None if the model now holds them whole itself.
        """
        if not self.sharding:
            return None
        if not isinstance(model, PretrainedModel):
            self.sharding.gather()
            return None
        own = model.trained_weights() if model.has_frozen_base else model.state_dict(keep_vars=True)
        found: dict[int, Tensor] = {}
        for weight in own.values():
            if id(weight) not in found:  # tied weights stay one
                gathered = whole(weight.detach())
                found[id(weight)] = gathered.cpu() if self.is_main else gathered.new_empty(0)
        return {name: found[id(weight)] for name, weight in own.items()}

    def share(self, batch: Batch, is_parallel: bool = True) -> Batch:
        if not is_parallel:
            return batch.select(slice(None if self.is_main else 0))
        return batch if self.size == 1 else batch.select(slice(self.rank, None, self.size))

    def sum_gradients(self) -> None:
        if self._synchronizer is not None:
            self._synchronizer().backward()
            for weight in self._synchronizer.parameters():
                if weight.grad is not None:
                    weight.grad *= self.size  # DDP takes the mean

    def sum(self, value: float) -> float:
        """Over all processes, which wait here for each other."""
        if self.size == 1:
            return value
        total = torch.tensor(value, dtype=torch.float64)
        distributed.all_reduce(total)
        return float(total)

    def any(self, flag: bool) -> bool:
        """Whether the flag is set in any process."""
        return self.sum(flag) > 0

    def of_main(self, value: Value) -> Value:
        """The main process's, in every process."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, device=torch.device("cpu"))
        return values[0]

    def close(self) -> None:
        if self.size > 1:
            self.any(False)
            distributed.destroy_process_group()
