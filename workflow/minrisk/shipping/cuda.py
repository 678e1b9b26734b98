"""Why a GPU cannot be used, and which install of torch would mend that."""

import torch

from minrisk.cards import ask_cards

CUDA_12_BUILD = "https://download.pytorch.org/whl/cu126"
# CUDA 13 needs this driver, and has no kernels for older GPUs, such as the V100 and the P100.
CUDA_13_DRIVER, CUDA_13_CAPABILITY = 580, 7.5
CUDA_12_DRIVER = 525


def cuda_fault() -> str | None:
    """None if a kernel runs. A GPU that is too old for the build is "available" all the same."""
    if not torch.cuda.is_available():
        return "finds no working driver" if torch.version.cuda else "is a build without CUDA"
    try:
        torch.ones(1, device=torch.device("cuda", torch.cuda.current_device())).add_(1).item()
    except RuntimeError as error:
        return f"fails on it: {str(error).splitlines()[0]}"
    return None


def driver_and_capability() -> tuple[int, float] | None:
    try:
        driver, capability = ask_cards("driver_version", "compute_cap")[0]
        return int(driver.partition(".")[0]), float(capability)
    except (IndexError, ValueError):
        return None


def install_advice() -> str:
    install = f"pip install --force-reinstall torch=={torch.__version__.partition('+')[0]}"
    for_12 = f"{install} --index-url {CUDA_12_BUILD}"
    if not (found := driver_and_capability()):
        return (
            f"nvidia-smi names no driver here. For a driver from {CUDA_13_DRIVER} on: {install}; "
            f"for an older one, a V100 or a P100: {for_12}"
        )
    driver, capability = found
    if driver < CUDA_12_DRIVER:
        return (
            f"The driver is {driver}, and torch needs {CUDA_12_DRIVER} or later. Have it upgraded"
        )
    fits_13 = driver >= CUDA_13_DRIVER and capability >= CUDA_13_CAPABILITY
    machine = f"For driver {driver} and compute capability {capability}"
    return f"{machine}: {install if fits_13 else for_12}"
