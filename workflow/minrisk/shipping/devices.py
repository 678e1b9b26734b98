"""Chooses the device and the precision, and describes them."""

import ctypes
import logging
import os
import platform

import torch

from minrisk.config.decoding import Precision
from minrisk.errors import UserError
from minrisk.models.wide_products import cpu_has_bfloat16
from minrisk.provenance import host_megabytes
from minrisk.shipping.cuda import cuda_fault, install_advice

log = logging.getLogger(__name__)


def choose_device(
    threads: int | None, allow_cpu: bool = False, trains_native: bool = False
) -> torch.device:
    """This process's GPU if it has one, else the CPU with all of the job's threads.

    A job that was given a GPU and cannot use it would hold that GPU for days, so it stops.
    """
    if threads:
        torch.set_num_threads(threads)
    index, available = int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.is_available()
    if available:
        if index >= (visible := torch.cuda.device_count()):
            raise UserError(f"the run's `gpus` is more than the {visible} that this job can see.")
        torch.cuda.set_device(index)
    if not (fault := cuda_fault()):
        # cuDNN's attention builds a plan for each new shape, and batches rarely repeat one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return torch.device("cuda", index)
    if available or os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1", "NoDevFiles"):
        cause = f"this job was given a GPU and cannot use it: torch {torch.__version__} {fault}."
        if not allow_cpu:
            raise UserError(
                f"{cause} {install_advice()}. To run on the CPU instead, set `allow_cpu: true`."
            )
        log.warning("%s It runs on the CPU, which is far slower.", cause)
    torch.set_flush_denormal(True)  # tiny probabilities would otherwise take the slow path
    reuse_freed_memory()
    # oneDNN keeps a kernel of about a megabyte for each shape. A search repeats some hundreds.
    # A native model's batches rarely repeat one, and kernels that come and go splinter the heap.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "16" if trains_native else "256")
    return torch.device("cpu")


def reuse_freed_memory(largest_block: int = 2**25) -> None:
    """glibc returns large blocks to the system, and each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, largest_block)


def set_precision(precision: Precision | None, device: torch.device) -> bool:
    """Returns whether to compute in bfloat16, as `auto` does where the hardware is good at it.

    A GPU multiplies float32 in TF32, unless `float32` was asked for by name.
    """
    if device.type == "cuda":
        torch.backends.cuda.matmul.allow_tf32 = precision != "float32"
        torch.backends.cudnn.allow_tf32 = precision != "float32"
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return cpu_has_bfloat16()


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = platform.machine()
    if hasattr(torch.cpu, "get_capabilities"):  # not in every supported torch
        name = torch.cpu.get_capabilities().get("cpu_name", name)
    instructions = torch.backends.cpu.get_cpu_capability()
    return f"{name} CPU ({instructions}), threads: {torch.get_num_threads()}"


def peak_megabytes(device: torch.device) -> dict[str, int]:
    peaks = {"host": host_megabytes()}
    if device.type == "cuda":
        peaks["gpu"] = torch.cuda.max_memory_allocated(device) // 2**20
    return peaks
