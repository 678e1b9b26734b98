"""Runs the checks until one fails, and writes what they found. It names no user, host or path."""

import logging
import math
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from minrisk.config.base import Entry
from minrisk.errors import UserError
from minrisk.gpu_check import resuming
from minrisk.gpu_check.agreement import Check, agreement_checks
from minrisk.gpu_check.cases import PRETRAINED, model_names
from minrisk.gpu_check.speed import speeds
from minrisk.provenance import environment
from minrisk.shipping.cuda import cuda_fault, driver_and_capability, install_advice
from minrisk.shipping.devices import choose_device, describe_device
from minrisk.storage import write_json

Say = Callable[[str], None]


def _checks(card: torch.device) -> list[Check]:
    resumes = (
        Check(f"a resumed job, with {x}", partial(resuming.resuming_error, x), resuming.TOLERANCE)
        for x in ("adam", "muon")
    )
    return [*agreement_checks(card), *resumes]


def _first_fault(report: Entry, say: Say) -> str | None:
    """`report` gains all that is found until then, and names what is `running`."""
    if fault := cuda_fault():
        return f"there is no GPU to check: torch {torch.__version__} {fault}. {install_advice()}"
    card = choose_device(threads=None)
    report |= {"card": describe_device(card), "driver_and_capability": driver_and_capability()}
    report["skipped"] = [name for name in PRETRAINED if name not in model_names()]
    for check in _checks(card):
        report["running"] = check.name
        error = check.error()
        figure = error if math.isfinite(error) else str(error)  # JSON has no NaN
        report["checks"].append({"name": check.name, "error": figure, "tolerance": check.tolerance})
        if not error <= check.tolerance:
            return f"{check.name} is off by {error:.3g}, and may be by {check.tolerance:g}."
        say(f"ok  {check.name}")
    report["running"] = "the measures of speed"
    for name, figures in speeds(card):
        report["speed"][name] = figures
        say(f"{name}: {figures['tokens_a_second']:,} tokens/s, {figures['peak_megabytes']:,} MB")
    return None


def check_gpu(output: Path, say: Say) -> None:
    report: Entry = environment() | {"cuda": torch.version.cuda, "checks": [], "speed": {}}
    logging.disable(logging.WARNING)  # that of the jobs which it runs
    try:
        fault = _first_fault(report, say)
    except Exception as error:  # whatever a card does wrong belongs in the report
        cause = str(error).partition("\n")[0]
        fault = f"{report.get('running', 'starting')} failed: {type(error).__name__}: {cause}"
        frames = traceback.extract_tb(error.__traceback__)
        report["traceback"] = [f"{Path(x.filename).name}:{x.lineno} {x.name}" for x in frames]
    finally:
        logging.disable(logging.NOTSET)
    report.pop("running", None)
    write_json(output, {"passed": fault is None, "fault": fault} | report)
    if fault:
        raise UserError(f"{fault}\nAttach {output} to a bug report.")
    if report["skipped"]:
        say("Pretrained models were left out, as transformers and peft are not installed.")
    say(f"All {len(report['checks'])} checks pass on {report['card']}. Wrote {output}.")
