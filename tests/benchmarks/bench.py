"""Measures minrisk beside its peers, and writes ratios.tsv. See docs/speed.md."""

import argparse
import os
from contextlib import chdir
from pathlib import Path

import busy
import fast_paths
import finetuning
import fixed_costs
import grpo
import memory
import peers
from contest import Row
from tabulate import tabulate
from workload import Workload

from minrisk.errors import UserError, describe
from minrisk.provenance import environment
from minrisk.shipping.devices import choose_device, describe_device
from minrisk.storage import write_json, write_lines

DEFAULT_PARTS = ("training", "decoding", "runtime", "mrt_step", "reward", "mrt_memory", "grpo")
DEFAULT_PARTS += ("busy", "demo")
MINRISKS_VARIABLES = ("GOMP_SPINCOUNT", "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=(*DEFAULT_PARTS, "fast_paths", "compile"))
    parser.add_argument("--mirror", type=_absolute, help="a folder with Multi30k's files")
    parser.add_argument("--output", type=_absolute, default="results/benchmarks")
    parser.add_argument("--peers", type=_absolute, help="where the peers are installed")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--batch-tokens", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=16)
    return parser.parse_args()


def _cells(row: Row) -> list[str]:
    return [row.measure, *(f"{x:.2f}" for x in (row.ratio, row.low, row.high)), row.detail]


def main(arguments: argparse.Namespace) -> None:
    output, device = arguments.output, choose_device(arguments.threads)
    for name in MINRISKS_VARIABLES:  # each contestant starts without them, as a user's job would
        os.environ.pop(name, None)
    workload = Workload(arguments.threads, device.type, arguments.batch_tokens, arguments.rounds)
    others = peers.Peers(arguments.peers or output / "peers")
    parts = {
        "training": peers.training(workload, others),
        "decoding": peers.decoding(workload, others),
        "runtime": peers.runtime(workload, others),
        "mrt_step": finetuning.mrt_step(workload),
        "reward": finetuning.reward(workload),
        "mrt_memory": memory.mrt_memory(workload, output / "memory.png"),
        "grpo": grpo.beside_peers(workload, others, arguments.mirror, output / "rewards.png"),
        "busy": busy.busy_cores(workload),
        "demo": fixed_costs.demo(workload.threads, arguments.mirror),
        "fast_paths": fast_paths.gains(workload, arguments.mirror),
        "compile": finetuning.compiling(workload),
    }
    table = [list(Row._fields)]
    (output / "work").mkdir(parents=True, exist_ok=True)
    write_json(output / "machine.json", {"hardware": describe_device(device), **environment()})
    with chdir(output / "work"):
        workload.prepare(arguments.mirror)
        for part in arguments.only or DEFAULT_PARTS:
            for row in parts[part]:
                table.append(_cells(row))
                print(*table[-1], flush=True)
                write_lines(output / "ratios.tsv", map("\t".join, table))
    print(f"\n{describe_device(device)}\n{tabulate(table, 'firstrow', disable_numparse=True)}")


if __name__ == "__main__":
    try:
        main(_arguments())
    except (UserError, OSError) as error:
        raise SystemExit(describe(error)) from None
