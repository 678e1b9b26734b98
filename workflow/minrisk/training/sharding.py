"""Spreads models over the processes of a run, with torch's FSDP2.

A layer's weights are gathered whenever it runs, so all processes must make the same passes in the
same order. But their samples end at different times, and fall into different numbers of chunks. So
each process says which pass it wants next. All then make one of those, and a process that wants
another, or none, makes it on a single token.

For that, a pass must be whole in itself. One with gradients is first made without them, and then
again, forward and back, when its gradient arrives.

The embeddings, and the whole of a native model, stay gathered throughout a step.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.checkpoint import checkpoint

from minrisk.models.base import Model
from minrisk.models.frozen import widen
from minrisk.models.pretrained.base import Pass, PretrainedModel
from minrisk.tensors import is_sharded, zero_loss

NONE = 2**30  # in place of the number of a pass


class _Root(nn.Module):
    """FSDP needs one module that every pass goes through."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, work: Callable[[], Any]) -> Any:
        return work()


class _Turn(NamedTuple):
    """A kind of pass."""

    root: Any
    compute: Pass
    stand_in: dict[str, Tensor]  # inputs of one token
    backward: bool


class Sharding:
    def __init__(self, device: torch.device, processes: int) -> None:
        self.device, self.mesh = device, init_device_mesh(device.type, (processes,))
        self.roots: list[Any] = []
        # It is about changing such a view in place, which no pass does.
        warnings.filterwarnings("ignore", "FSDP2-wrapped module .* returned a view tensor")
        self.turns: list[_Turn] = []

    def _shard(self, part: nn.Module, trains: bool, **options: Any) -> Any:
        if trains:  # only now, so that no process ever holds the whole model in float32
            widen(part)
        sharded: Any = fully_shard(part, mesh=self.mesh, **options)
        sharded.set_gradient_divide_factor(1.0)
        sharded.set_force_sum_reduction_for_comms(True)
        return sharded

    def add(self, model: Model, trains_whole: bool = False) -> None:
        """Move a model to the device, a share in each process."""
        is_pretrained = isinstance(model, PretrainedModel)
        for layer in model.layers() if isinstance(model, PretrainedModel) else ():
            sharded = self._shard(layer, trains_whole, reshard_after_forward=True)
            # Within a backward pass, FSDP would keep each layer gathered, and would guess at the
            # next from an order that differs between processes.
            sharded.register_forward_hook(lambda layer, *_: layer.reshard())
            sharded.set_modules_to_backward_prefetch([sharded])
        root = self._shard(
            _Root(model), trains_whole and is_pretrained, reshard_after_forward=False
        )
        root.set_reshard_after_backward(False, recurse=False)
        root.set_requires_gradient_sync(False, recurse=False)
        root.set_modules_to_backward_prefetch([root])
        self.roots.append(root)
        if isinstance(model, PretrainedModel):
            model.aside["runner"] = self._run
            for compute, inputs in model.passes():
                self.turns += [_Turn(root, compute, inputs, back) for back in (False, True)]
            # Forward passes go first. So no process is asked for gradients while it samples.
            self.turns.sort(key=lambda turn: turn.backward)

    def _make(self, turn: _Turn, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        """Autocast's cache would keep a whole copy of the model."""
        kind, has_gradients = self.device.type, torch.is_grad_enabled()
        casting = torch.autocast(kind, torch.bfloat16, torch.is_autocast_enabled(kind), False)
        with torch.inference_mode(False), torch.set_grad_enabled(has_gradients), casting:
            return turn.root(partial(turn.compute, inputs))

    def _stand_in(self, turn: _Turn) -> None:
        inputs = {
            name: x.clone().requires_grad_(turn.backward and x.is_floating_point())
            for name, x in turn.stand_in.items()
        }
        devices = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices), torch.set_grad_enabled(turn.backward):
            states = self._make(turn, inputs)[0]
            if turn.backward:
                states.backward(torch.zeros_like(states))

    def _wait_for(self, wanted: int) -> None:
        """Make the other processes' passes, until it is the turn of this one."""
        while True:
            chosen = torch.tensor(wanted)
            distributed.all_reduce(chosen, distributed.ReduceOp.MIN)
            if chosen == wanted:
                return
            self._stand_in(self.turns[int(chosen)])

    def _in_turn(self, compute: Pass, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        wanted = compute, torch.is_grad_enabled()
        number = [(turn.compute, turn.backward) for turn in self.turns].index(wanted)
        self._wait_for(number)
        return self._make(self.turns[number], inputs)

    def _run(self, compute: Pass, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        if not torch.is_grad_enabled():
            return self._in_turn(compute, inputs)

        def states(encoded: Tensor) -> Tensor:
            own = inputs | {"encoded": encoded} if "encoded" in inputs else inputs
            return self._in_turn(compute, own)[0]

        # A gradient reaches the pass only if one of its inputs asks for one.
        asking = torch.zeros((), device=self.device, requires_grad=True)
        return checkpoint(states, inputs.get("encoded", 0) + asking, use_reentrant=True), None

    @torch.no_grad()
    def gather(self) -> None:
        """The embeddings, and the whole of a native model. Every process must."""
        for root in self.roots:
            root(lambda: None)

    @contextmanager
    def in_use(self, learning: bool) -> Iterator[None]:
        """Every process enters it. Within it, each uses the models as it likes."""
        self.gather()
        yield
        self._wait_for(NONE)
        for root in self.roots:
            gathered = [x for x in root.parameters() if x.requires_grad and not is_sharded(x)]
            if learning and gathered:
                root.set_requires_gradient_sync(True, recurse=False)
                root(partial(zero_loss, gathered)).backward()
                root.set_requires_gradient_sync(False, recurse=False)
            root.reshard()
