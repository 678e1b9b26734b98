"""A pretend GPU for torch's CPU build.

Its tensors say `cuda:0`, keep their numbers on the CPU, follow CUDA's autocast rules, and refuse
mixed devices and `.numpy()`. It shows nothing about real kernels, cuDNN, pinning, NCCL or Triton.
It patches a private table of torch 2.13 for good, so it needs a process of its own.
"""

import ctypes
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten, Key = torch.ops.aten, torch._C.DispatchKey
GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
# To C++ the tensors are XLA's: autograd wants no streams for those, and CUDA's autocast takes them.
DISGUISE = torch.device("xla", 0)
COPIES = {aten.copy_.default, aten._to_copy.default}
INDEXING = {aten.index.Tensor, aten.index_put_.default, aten.index_put.default}
# These read the device's numbers, or give a result whose size depends on them.
WAITING = {
    *(aten._local_scalar_dense.default, aten.equal.default, aten.is_nonzero.default),
    *(aten.nonzero.default, aten.masked_select.default, aten.repeat_interleave.Tensor),
}
trips = []  # each operation for which the host would have waited


class GpuTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device = GPU

    @staticmethod
    def __new__(cls, host):
        tensor = torch.Tensor._make_wrapper_subclass(
            *(cls, host.shape, host.stride(), host.storage_offset()),
            dtype=host.dtype,
            device=DISGUISE,
            _extra_dispatch_keys=torch._C.DispatchKeySet(Key.AutocastCUDA),
        )
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def numpy(self, **options):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def __repr__(self):
        return f"GpuTensor({self.host})"


def _lstm_cell(from_input, from_state, cell, *biases):
    assert from_input.dtype == from_state.dtype == cell.dtype
    gates = from_input.float() + from_state + sum(x for x in biases if x is not None)
    enter, forget, candidate, leave = gates.chunk(4, 1)
    gates = enter.sigmoid(), forget.sigmoid(), candidate.tanh(), leave.sigmoid()
    new_cell = gates[1] * cell + gates[0] * gates[2]
    results = gates[3] * new_cell.tanh(), new_cell, torch.cat(gates, 1)
    return tuple(x.to(cell.dtype) for x in results)


def _lstm_cell_backward(to_output, to_cell, cell, new_cell, gates, has_bias):
    enter, forget, candidate, leave = gates.chunk(4, 1)
    to_output = torch.zeros_like(cell) if to_output is None else to_output
    squashed = new_cell.tanh()
    to_cell = to_output * leave * (1 - squashed**2) + (0 if to_cell is None else to_cell)
    parts = [
        to_cell * candidate * enter * (1 - enter),
        to_cell * cell * forget * (1 - forget),
        to_cell * enter * (1 - candidate**2),
        to_output * squashed * leave * (1 - leave),
    ]
    return torch.cat(parts, 1), to_cell * forget, torch.cat(parts, 1).sum(0)


# What only CUDA has a kernel for.
KERNELS = {
    aten._thnn_fused_lstm_cell.default: _lstm_cell,
    aten._thnn_fused_lstm_cell_backward_impl.default: _lstm_cell_backward,
    aten._softmax.default: lambda x, dim, up: aten._softmax(x.float() if up else x, dim, False),
}


def _compute(operation, args, kwargs):
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    on_gpu, asked = (
        {id(x.host): x for x in tensors if isinstance(x, GpuTensor)},
        kwargs.get("device"),
    )
    if not on_gpu and (asked is None or asked.type not in ("cuda", "xla")):
        return operation(*args, **kwargs)
    if on_gpu and operation not in COPIES:
        checked = [args[0], *args[2:3]] if operation in INDEXING else tensors
        if any(not isinstance(x, GpuTensor) and x.dim() for x in checked):
            raise RuntimeError(f"{operation}: expected all tensors to be on the same device")
    host_args, host_kwargs = tree_map_only(GpuTensor, lambda x: x.host, (args, kwargs))
    with torch.autocast("cpu", enabled=False):
        host_kwargs |= {"device": CPU} if asked else {}
        result = KERNELS.get(operation, operation)(*host_args, **host_kwargs)
    if asked == CPU or (operation is aten.copy_.default and not isinstance(args[0], GpuTensor)):
        trips.append(operation)
        return result
    masked = operation in INDEXING and any(x is not None and x.dtype == torch.bool for x in args[1])
    if masked or operation in WAITING:
        trips.append(operation)

    def wrap(host):
        in_place = id(host) in on_gpu and not operation.is_view
        return on_gpu[id(host)] if in_place else GpuTensor(host)

    inference = args[0].is_inference() if operation.is_view else torch.is_inference_mode_enabled()
    with torch.inference_mode(inference):
        return tree_map_only(torch.Tensor, wrap, result)


class _EveryOperation(TorchDispatchMode):
    """Also sees the operations that make a tensor on the GPU out of nothing."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        composite = "CompositeImplicitAutograd"
        if (
            torch.is_inference_mode_enabled()
            and operation not in KERNELS
            and torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), composite)
        ):
            with self:
                return operation._op_dk(getattr(Key, composite), *args, **kwargs or {})
        return _compute(operation, args, kwargs or {})


def _from_numbers(numbers, device=None, original=torch.tensor, **options):
    """`torch.tensor` moves its result to the device where no dispatch mode sees it."""
    return original(numbers, **options).to(device or CPU)


ANSWERS = {
    **{"_lazy_init": None, "set_device": None, "synchronize": None, "current_device": 0},
    **{"is_available": True, "device_count": 1, "is_bf16_supported": True},
    **{"get_device_name": "pretend", "max_memory_allocated": 0},
    **{"is_current_stream_capturing": False, "reset_peak_memory_stats": None},
}


@contextmanager
def pretend_gpu():
    with ExitStack() as stack:
        for name, answer in ANSWERS.items():
            stack.enter_context(mock.patch.object(torch.cuda, name, lambda *_, x=answer, **__: x))
        stack.enter_context(mock.patch.object(torch.Tensor, "pin_memory", lambda x: x))
        stack.enter_context(mock.patch.object(torch, "tensor", _from_numbers))
        library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libc10.so"))
        symbol = "_ZN3c104impl26device_guard_impl_registryE"
        guards = (ctypes.c_void_p * 10).in_dll(library, symbol)
        guards[1] = guards[9] = guards[0]  # CUDA and XLA get the CPU's guard, which does nothing
        torch.__future__.set_overwrite_module_params_on_conversion(True)
        stack.callback(torch.__future__.set_overwrite_module_params_on_conversion, False)
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        stack.enter_context(_EveryOperation())
        yield GPU
