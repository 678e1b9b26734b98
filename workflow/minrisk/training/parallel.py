"""Data parallelism. Processes share out each batch, so their number does not change the update."""

import os
import sys
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from minrisk.data.batching import Batch

Value = TypeVar("Value")


def launch(processes: int, module: str) -> int:
    """Run the module under torchrun, with this process's arguments. Returns the exit status."""
    from torch.distributed import run
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    os.environ.setdefault("OMP_NUM_THREADS", "1")
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    try:
        # Without `--`, torchrun takes the step's `--log` for an abbreviation of its own flags.
        run.main([*options, "--module", "--", module, *sys.argv[1:]])
    except SignalException:  # torchrun has passed it on, and has waited for the save
        return os.EX_TEMPFAIL
    except ChildFailedError:  # the process that failed has said why
        return 1
    return 0


class _Anchor(nn.Module):
    """A loss of zero that touches every trained parameter.

    An objective calls backward many times, a number that differs between processes, so all of
    that stays outside DDP. One backward pass through this then has DDP reduce what has built up.
    """

    def __init__(self, trained: list[Tensor]) -> None:
        super().__init__()
        self.trained = nn.ParameterList(trained)

    def forward(self) -> Tensor:
        return torch.stack([weight.sum() for weight in self.trained]).sum() * 0


class ProcessGroup:
    """The processes that train one run. Without torchrun it is this one alone."""

    def __init__(self, device: torch.device) -> None:
        self.rank = int(os.environ.get("RANK", "0"))
        self.size = int(os.environ.get("WORLD_SIZE", "1"))
        self._synchronizer: DistributedDataParallel | None = None
        if self.size > 1:
            backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
            # The others wait while the main one validates and saves.
            distributed.init_process_group(backend, timeout=timedelta(hours=2))

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def adopt(self, trained: list[Tensor]) -> None:
        if self.size > 1:
            self._synchronizer = DistributedDataParallel(_Anchor(trained))

    def share(self, batch: Batch) -> Batch:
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
