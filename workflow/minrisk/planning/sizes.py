"""What a pretrained model needs of a machine, worked out from its config.json and the settings."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from minrisk.config.decoding import Decoding
from minrisk.config.runs import Training
from minrisk.data.pretrained.library import layers_of, load_config, network_class, opening

GIGABYTE = 2**30
CARDS = (24, 48, 80)  # gigabytes
LARGE = 2**28  # a model with more weights recomputes its activations, and is not copied for speed
GPU_CHUNK_TOKENS = 2048  # of a pretrained model
# A token in a search's cache takes a small part of the memory of one that waits for its gradient.
CACHED_PER_SCORED_TOKEN = 8
PROCESS_BYTES = 2 * GIGABYTE  # for the libraries, or CUDA's context; and a block of logits
TRAINED_BYTES = 16  # a weight in float32, its gradient, and Adam's two moments
# What a layer keeps of a token for the backward pass, in bytes for each unit of the model's width.
LAYER_BYTES = 80
OUTPUT_TOKENS = 3  # that a search holds for each source token, with the source's own


@dataclass(frozen=True)
class Size:
    weights: int
    unsharded: int  # those outside its layers, such as the embeddings
    published_bytes: int  # of a weight
    adapter_weights: int  # for each unit of rank
    layers: int
    width: int
    cached_bytes: int  # of one token's keys and values

    @property
    def frozen_bytes(self) -> int:
        return self.weights * self.published_bytes

    def share(self, bytes_a_weight: float, processes: int, gathered_bytes: float) -> float:
        """One process's. What is outside the layers is also held whole, as are two layers."""
        whole = self.unsharded + 2 * (self.weights - self.unsharded) / self.layers
        return self.weights * bytes_a_weight / processes + (processes > 1) * whole * gathered_bytes


def size_of_config(config: Any, name: object = "the model") -> Size:
    """The network is built without any weights, on torch's meta device."""
    import torch

    with opening("config.json", name), torch.device("meta"):
        published_bytes = (config.dtype or torch.float32).itemsize
        network = network_class(config).from_config(config, trust_remote_code=False)
    layers = layers_of(network) or [network]
    inside = [weight for layer in layers for weight in layer.parameters()]
    weights, width = network.num_parameters(), network.get_output_embeddings().weight.shape[1]
    text = config.get_text_config(decoder=True)
    heads = getattr(text, "num_attention_heads", 1)
    head_width = getattr(text, "head_dim", None) or width // heads
    key_width = (getattr(text, "num_key_value_heads", None) or heads) * head_width
    return Size(
        weights=weights,
        unsharded=weights - sum(weight.numel() for weight in inside),
        published_bytes=published_bytes,
        adapter_weights=sum(sum(weight.shape) for weight in inside if weight.dim() == 2),
        layers=len(layers),
        width=width,
        cached_bytes=2 * 4 * key_width * getattr(text, "num_hidden_layers", len(layers)),
    )


@cache
def size_in(folder: Path) -> Size:
    return size_of_config(load_config(folder), folder)


class Need(NamedTuple):
    """In bytes. Without a GPU, the host has to hold the card's part."""

    fixed: float  # on each card, whatever the batch
    working: float  # on each card, for a chunk or a batch
    host: float  # on a node, beside its cards
    cards: int = 1  # on a node

    @property
    def card(self) -> float:
        return PROCESS_BYTES + self.fixed + self.working

    def of_node(self, has_gpu: bool) -> float:
        on_cpu = 0 if has_gpu else self.cards * (self.fixed + self.working)
        return self.cards * PROCESS_BYTES + self.host + on_cpu


def training_need(size: Size, run: Training, teacher: Size | None = None) -> Need:
    processes, published = run.processes if run.shard else 1, size.published_bytes
    trained = size.adapter_weights * run.lora if run.lora else size.weights * (run.steps != 0)
    if run.lora or not trained:
        fixed = size.share(published, processes, published) + TRAINED_BYTES * trained / processes
    else:
        fixed = size.share(TRAINED_BYTES, processes, 8)
        fixed += size.share(published, processes, published) * run.objective.keeps_start
        fixed += 4 * trained * (run.processes > processes)  # DDP's copy of the gradients
    if teacher:
        fixed += teacher.share(teacher.published_bytes, processes, teacher.published_bytes)
    chunk = run.chunk_tokens or GPU_CHUNK_TOKENS
    recomputes = run.recomputes(size.weights > LARGE)
    kept = 4 * size.layers + LAYER_BYTES if recomputes else LAYER_BYTES * size.layers
    searched = CACHED_PER_SCORED_TOKEN * chunk * size.cached_bytes
    working = max(chunk * (kept * size.width + size.cached_bytes), searched)
    # The host keeps the best weights, and any average. The start's files are mapped to load it.
    mapped = size.frozen_bytes + (teacher.frozen_bytes if teacher else 0)
    return Need(fixed, working, mapped + 4 * trained * (1 + bool(run.average)), run.gpus)


def decoding_need(size: Size, decoding: Decoding, models: int = 1) -> Need:
    rows = min(max(decoding.beam, decoding.mbr.samples if decoding.mbr else 0), 5)
    working = decoding.batch_tokens * rows * OUTPUT_TOKENS * size.cached_bytes
    return Need(models * size.frozen_bytes, models * working, models * size.frozen_bytes)


def gigabytes(count: float) -> str:
    return f"{count / GIGABYTE:,.1f} GB"


def memory_advice(run: Training | None) -> str:
    """For a model whose weights do not fit."""
    if run is None:
        return "It needs a larger card."
    lora = "" if run.lora or run.model else "Give the run `lora`, or spread"
    more = "more `gpus` or `nodes`" if run.shard else "several `gpus` with `shard: true`"
    return f"{lora or 'Spread'} it over {more}."
