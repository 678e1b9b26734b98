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
from minrisk.run_state import RunState
from minrisk.shipping.export import to_transformers
from minrisk.steps.binarize import binarize
from minrisk.steps.borrow_subwords import borrow_subwords
from minrisk.steps.fetch_model import fetch_model
from minrisk.steps.tokenize import tokenize
from minrisk.training.job import Job, train

SAMPLES, LONGEST_SAMPLE, RANK, RATE = 6, 40, 16, 1e-3
# A small chat model rambles. Whichever side first drew a short answer would learn to stop early,
# and so have less to compute. After these steps of MLE, both draw translations.
WARM_UP = {
    "objective": {"name": "mle", "label_smoothing": 0},  # which would put noise in the samples
    "lora": RANK,
    "lr": RATE,
    "steps": 20,
    "warmup": 2,
    "batch_sentences": 8,
    "select": "last",
    "validate_every": 20,
    "valid_sentences": 4,
    "decode": {"beam": 1},  # TRL would sample with the beam that the export names
}


@dataclass(frozen=True)
class Match:
    peer: str
    model: str
    sources: int  # of a step
    direction: dict[str, str]  # into a language that the model writes
    translates: bool = True  # as it comes


MATCHES = (
    Match("plain", "google-t5/t5-small", 8, {"source": "en", "target": "de"}),
    Match("trl", "HuggingFaceTB/SmolLM2-135M-Instruct", 4, {"source": "de", "target": "en"}, False),
)


def _binarized(match: Match, folder: Path, split: str, pairs: int, threads: int) -> Path:
    """A split of Multi30k in the model's pieces. Of the training text, only the first pairs."""
    codec, output = folder / "codec", folder / f"{split}-{pairs}"
    dataset = load_experiment(layered_config()).datasets["multi30k"]
    settings = (
        dataset.model_dump(include={"train", "valid"}, exclude_defaults=True) | match.direction
    )
    settings |= {"clean": {"max_pairs": pairs}}
    words, common = folder / "tokenized" / output.name, {"threads": threads}
    tokenize(
        TokenizeRequest(**common, settings=settings, split=split, for_subwords=codec, output=words)
    )
    binarize(BinarizeRequest(**common, tokenized=words, subwords=codec, output=output))
    return output


def _start(match: Match, folder: Path, threads: int, mirror: Path | None) -> Path:
    """The model that both sides begin with, as a folder that transformers loads."""
    model, codec, state = folder / "model", folder / "codec", RunState(folder / "warm-up")
    fetched = {"settings": {"pretrained": match.model}, "mirror": mirror and str(mirror)}
    fetch_model(FetchModelRequest(**fetched, output=model))
    borrow_subwords(
        BorrowSubwordsRequest(settings={"text": match.direction}, lender=model, output=codec)
    )
    if match.translates:
        return model
    if not state.model.exists():
        splits = (_binarized(match, folder, x, 1000, threads) for x in ("train", "valid"))
        run = Presets().resolve(WARM_UP, "run", finetuning=True)
        train(Job(run, 1, *splits, model, state, threads, codec=codec), lambda: False)
    to_transformers(state.model, folder / "warmed-up")
    return folder / "warmed-up"


def prepared(match: Match, workload: Workload, mirror: Path | None) -> dict[str, Any]:
    """minrisk's run, and its prompts and references step by step for the peer.

    Every step has the same sources. So the reward rises, and no step's luck in them hides that.
    """
    folder = Path(f"grpo-{match.peer}")
    start = _start(match, folder, workload.threads, mirror)
    text = _binarized(match, folder, "train", match.sources, workload.threads)
    objective = {"name": "grpo", "samples": SAMPLES, "reward": "chrf", "epsilon": 0}
    objective |= {"length_ratio": 0, "length_margin": LONGEST_SAMPLE}
    run = {"objective": objective, "lora": RANK, "precision": "float32", "clip": 1.0}
    run |= {"batch_sentences": match.sources, "sort_batches": 1}
    run |= {"lr": RATE, "warmup": 0, "schedule": "constant"}
    settings, codec = Presets().resolve(run, "run", finetuning=True), Codec(folder / "codec")
    batches = Batches(BinarySplit(text, codec).pairs, settings, 1, settings.max_length)
    updates = [batches.update(step + 1)[0] for step in range(workload.rounds + 1)]
    assert codec.frame is not None
    return {
        "threads": workload.threads,
        "device": workload.device,
        "init": str(start),
        "codec": str(folder / "codec"),
        "train": str(text),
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
