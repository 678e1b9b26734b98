"""For each of minrisk's fast paths, how to put the plain way in its place."""

import pkgutil
import sys
from typing import Any

import torch
from torch.nn import functional


def _attend(self: Any, query: Any, key: Any, value: Any, mask: Any, causal: bool = False) -> Any:
    mask = None if mask is None else mask[:, None, None]
    with torch.autocast("cpu", enabled=False):
        return functional.scaled_dot_product_attention(query, key, value, mask, is_causal=causal)


def _step(self: Any, x: Any, cache: Any, past: Any) -> Any:
    query, key, value = self.exact(self.project(x)).view(len(x), 3, self.heads, -1).unbind(1)
    keys, values = map(past.gathered, cache.append(key, value, past))
    return self.output(self.attend(query[:, :, None], keys, values, None).reshape(len(x), -1))


def _sources_in_grid(*arguments: Any) -> Any:
    from minrisk.models.native.source_cache import SourcesInGrid

    return SourcesInGrid(*arguments)


def _tokens_at(probs: Any, rows: Any, shares: Any) -> Any:
    running = probs.cumsum(1)[rows]
    return (running[:, :-1] <= shares[:, None] * running[:, -1:]).sum(1)


def _by_autograd(table: Any, states: Any, weights: Any, *rest: Any) -> Any:
    from minrisk.objectives import likelihood

    head = type("Head", (), {"dtype": table.dtype, "device": table.device})()
    head.logits = lambda x: functional.linear(x, table).float()
    return likelihood._by_autograd(head, states, *rest)


# The module, the name in it, and what takes its place.
PLAIN_WAYS = {
    "onednn": ("models.wide_products", "FEWEST_MULTIPLICATIONS", float("inf")),
    "own_gradient": ("objectives.likelihood", "_by_hand", _by_autograd),
    "dropout": (
        "models.native.dropout:Dropout",
        "forward",
        lambda self, x: functional.dropout(x, self.rate, self.training),
    ),
    "attention": ("models.native.attention:Attention", "attend", _attend),
    "short_softmax": ("models.native.attention", "softmax", lambda x: x.softmax(-1)),
    "kept_memory": ("shipping.devices", "reuse_freed_memory", lambda: None),
    "deferred_gradients": ("models.native.deferred", "SMALLEST_WEIGHT", float("inf")),
    "workers": ("search.workers", "MOST_WORKERS", 1),
    "packing": ("models.packing", "SMALLEST_WEIGHT", 2**60),
    "cache_in_place": ("models.native.attention:SelfAttention", "step", _step),
    "sources_in_place": ("models.native.source_cache", "SourcesInPlace", _sources_in_grid),
    "feed_forward": ("models.fixed_weights", "_feed_forward", lambda _: None),
    "numpy_argmax": ("search.sampling", "best_token", lambda x: x.argmax(1)),
    "best_by_blocks": ("search.beam", "best_tokens", torch.topk),
    "logits_in_parts": ("search.ranking", "MOST_LOGITS", 2**60),
    "greedy_batches": ("search.translate", "GREEDY_BATCHES", 1),
    "draw_by_blocks": ("search.sampling", "tokens_at", _tokens_at),
    "shared_prefixes": ("models.native.transformer", "shared_prefixes", lambda *_: None),
    "float32_steps": (
        "models.pretrained.cached_decoder",
        "_attending_in_float32",
        torch.no_grad,
    ),
}


def do_without(fast_path: str) -> None:
    place, name, plain = PLAIN_WAYS[fast_path]
    owner = pkgutil.resolve_name(f"minrisk.{place}")
    if not hasattr(owner, name):
        sys.exit(f"{place} has no {name}")
    setattr(owner, name, plain)
