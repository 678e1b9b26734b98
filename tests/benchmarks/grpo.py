"""GRPO on a pretrained model's adapters, beside TRL and beside a plain loop on transformers."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from contest import Contestant, Row, contest
from matplotlib.figure import Figure
from peers import Peers
from workload import Workload

from minrisk.config.presets import Presets
from minrisk.data.batching import Batches
from minrisk.data.binary import BinarySplit
from minrisk.data.codec import Codec
from minrisk.jobs.data import (
    BinarizeRequest,
    BorrowSubwordsRequest,
    FetchModelRequest,
    TokenizeRequest,
)
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config
from minrisk.steps.binarize import binarize
from minrisk.steps.borrow_subwords import borrow_subwords
from minrisk.steps.fetch_model import fetch_model
from minrisk.steps.tokenize import tokenize

SAMPLES, LONGEST_SAMPLE, RANK, RATE = 6, 40, 16, 1e-3


@dataclass(frozen=True)
class Match:
    peer: str
    model: str
    sources: int  # of a step
    direction: dict[str, str]  # into a language that the model writes


MATCHES = (
    Match("plain", "google-t5/t5-small", 8, {"source": "en", "target": "de"}),
    Match("trl", "HuggingFaceTB/SmolLM2-135M-Instruct", 4, {"source": "de", "target": "en"}),
)


def _prepare(match: Match, folder: Path, threads: int, mirror: Path | None) -> None:
    """Fetch the model, and binarise one step's worth of Multi30k in its pieces.

    Every step has those same sources. So the reward rises, and no step's luck in them hides that.
    """
    model, codec, words = folder / "model", folder / "codec", folder / "tokenized/train"
    start = {"pretrained": match.model}
    fetch_model(FetchModelRequest(settings=start, mirror=mirror and str(mirror), output=model))
    borrow_subwords(
        BorrowSubwordsRequest(settings={"text": match.direction}, lender=model, output=codec)
    )
    dataset = load_experiment(layered_config()).datasets["multi30k"]
    settings = dataset.model_dump(include={"train"}, exclude_defaults=True) | match.direction
    settings |= {"clean": {"max_pairs": match.sources}}
    common = {"threads": threads}
    tokenize(
        TokenizeRequest(
            **common, settings=settings, split="train", for_subwords=codec, output=words
        )
    )
    binarize(BinarizeRequest(**common, tokenized=words, subwords=codec, output=folder / "train"))


def _task(match: Match, folder: Path, workload: Workload) -> dict[str, Any]:
    """minrisk's run, and its prompts and references step by step for the peer."""
    objective = {"name": "grpo", "samples": SAMPLES, "reward": "chrf", "epsilon": 0}
    objective |= {"length_ratio": 0, "length_margin": LONGEST_SAMPLE}
    run = {"objective": objective, "lora": RANK, "precision": "float32", "clip": 1.0}
    run |= {"batch_sentences": match.sources, "sort_batches": 1}
    run |= {"lr": RATE, "warmup": 0, "schedule": "constant"}
    settings, codec = Presets().resolve(run, "run", finetuning=True), Codec(folder / "codec")
    batches = Batches(BinarySplit(folder / "train", codec).pairs, settings, 1, settings.max_length)
    updates = [batches.update(step + 1)[0] for step in range(workload.rounds + 1)]
    assert codec.frame is not None
    return {
        "threads": workload.threads,
        "device": workload.device,
        "init": str(folder / "model"),
        "codec": str(folder / "codec"),
        "train": str(folder / "train"),
        "run": run,
        "beam": None,
        "prompts": [[codec.frame.around(ids[:-1]) for ids in x.sources.tolist()] for x in updates],
        "references": [list(map(codec.target.text, x.targets.tolist())) for x in updates],
        "amounts": [SAMPLES * len(batch) for batch in updates],
        "samples": SAMPLES,
        "longest": LONGEST_SAMPLE,
        "rank": RANK,
        "lr": RATE,
    }


def prepared(match: Match, workload: Workload, mirror: Path | None) -> dict[str, Any]:
    folder = Path(f"grpo-{match.peer}")
    _prepare(match, folder, workload.threads, mirror)
    return _task(match, folder, workload)


def beside_peers(
    workload: Workload, peers: Peers, mirror: Path | None, plot: Path
) -> Iterator[Row]:
    figure = Figure(figsize=(8, 3), layout="constrained")
    for match, axes in zip(MATCHES, figure.subplots(1, len(MATCHES)), strict=True):
        task = prepared(match, workload, mirror)
        field = {
            "minrisk": Contestant("minrisk", task),
            match.peer: Contestant(match.peer, task, peers.python("trl")),
        }
        timings = contest(field, patience=None)
        detail = f"{timings.rates('samples/s', 1)}; {timings.peaks()}"
        for name, answers in timings.answers.items():
            rewards = [answer.reward for answer in answers]
            quarter = max(len(rewards) // 4, 1)
            first, last = fmean(rewards[:quarter]), fmean(rewards[-quarter:])
            detail += f"; {name}'s reward {first:.3f} to {last:.3f}"
            axes.plot(range(2, len(rewards) + 2), rewards, marker=".", label=name)
        axes.set(title=Path(match.model).name, xlabel="Step", ylabel="Mean chrF of the samples")
        axes.legend()
        figure.savefig(plot, dpi=120)
        yield Row.of(f"grpo_vs_{match.peer}", timings.speedups("minrisk", match.peer), detail)
