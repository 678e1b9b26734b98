"""Chat and other causal language models. They read the prompt, and only the answer is scored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from minrisk.data.lengths import MAX_SOURCE_PIECES, LengthLimits
from minrisk.data.pretrained.frame import Frame
from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Decoder, Memory, TokenCost
from minrisk.models.layout import on_device
from minrisk.models.pretrained.base import OUTPUT_RATIO, Pass, PretrainedModel, weights_in
from minrisk.models.pretrained.cached_decoder import CachedDecoder
from minrisk.models.pretrained.padding import by_similar_length, packed, padded
from minrisk.models.pretrained.recomputing import cache_copy


@dataclass(frozen=True)
class Prompts(Memory):
    """There is no encoder, so conditioning only puts each source in its prompt."""

    ids: Sequences
    lengths: Ints

    def select(self, rows: Ints) -> Self:
        return type(self)(self.ids.select(rows), self.lengths[rows])


def _caches_only_attention(config: Any) -> bool:
    """Gradients flow through keys and values. A recurrent layer overwrites its state in place."""
    from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

    kinds = {type(layer) for layer in DynamicCache(config=config).layers}
    return kinds <= {DynamicLayer, DynamicSlidingWindowLayer}


def _rows_of(cache: Any, index: Tensor) -> Any:
    """A cache of those rows. The given one stays as it is."""
    selected = cache_copy(cache)
    selected.reorder_cache(index)
    return selected


def _positions(mask: Tensor) -> Tensor:
    return (mask.cumsum(1) - 1).clamp_(min=0)


class DecoderOnly(PretrainedModel):
    def __init__(self, network: Any, frame: Frame) -> None:
        super().__init__(network, frame)
        room = self.positions - self.prompt_tokens  # which a source and its translation share
        source_pieces = min(MAX_SOURCE_PIECES, room // 3)
        self.limits = LengthLimits(source_pieces, room - source_pieces, OUTPUT_RATIO)
        self.shares_prompts = _caches_only_attention(network.config)

    def encode(self, sources: Sequences) -> Prompts:
        framed = self.framed(sources)
        return Prompts(framed, framed.lengths)

    def passes(self) -> list[tuple[Pass, dict[str, Any]]]:
        token = torch.full((1, 1), self.special_ids.end, device=self.device)
        return [(self.network_pass, {"input_ids": token})]

    def _inputs(self, prompts: Sequences, targets: Sequences) -> dict[str, Tensor]:
        pairs = zip(prompts.tolist(), targets.tolist(), strict=True)
        joined = Sequences.of([[*prompt, *target[:-1]] for prompt, target in pairs])
        ids, mask = padded(joined, self.filler, self.device)
        return {"input_ids": ids, "attention_mask": mask}

    def decode(self, memory: Prompts, targets: Sequences, source_index: Ints) -> Tensor:
        # Each of a sharded model's passes has a backward pass of its own, so they share no cache.
        may_share = self.shares_prompts and not self.is_sharded
        if may_share and len(np.unique(source_index)) < len(source_index):
            return self._go_on(memory, targets, source_index)
        prompts = memory.ids.select(source_index)

        def decode_rows(rows: Ints) -> Tensor:
            inputs = self._inputs(prompts.select(rows), targets.select(rows))
            states, _ = self.run(**inputs, use_cache=False)
            return packed(states, prompts.lengths[rows] - 1, targets.lengths[rows])

        costs = prompts.lengths + targets.lengths
        return by_similar_length(decode_rows, costs, targets.lengths, self.device)

    def _read(self, memory: Prompts) -> tuple[Tensor, Any, Tensor]:
        """Each prompt's last state, the cache, and the mask of what it holds."""
        ids, mask = padded(memory.ids, self.filler, self.device, on_left=True)
        states, cache = self.run(
            input_ids=ids, attention_mask=mask, position_ids=_positions(mask), use_cache=True
        )
        return states[:, -1].clone(), cache, mask

    def _go_on(self, memory: Prompts, targets: Sequences, source_index: Ints) -> Tensor:
        """Teacher forcing that reads each prompt once. Its targets go on from its cache."""
        first_states, cache, prompt_mask = self._read(memory)

        def decode_rows(rows: Ints) -> Tensor:
            index, own = on_device(source_index[rows], self.device), targets.select(rows)
            ids, target_mask = padded(own, self.filler, self.device)
            mask = torch.cat([prompt_mask[index], target_mask], 1)
            states, _ = self.run(
                input_ids=ids,
                attention_mask=mask,
                position_ids=_positions(mask)[:, -ids.shape[1] :],
                cache=_rows_of(cache, index),
                use_cache=True,
            )
            return packed(torch.cat([first_states[index, None], states], 1), 0, own.lengths)

        return by_similar_length(decode_rows, targets.lengths, targets.lengths, self.device)

    def own_logits(self, source: Sequences, target: Sequences) -> Tensor:
        output = self.network(**self._inputs(self.framed(source), target))
        return output.logits[0, -len(target.tokens) :]

    def start(self, memory: Prompts, source_index: Ints) -> Decoder:
        decoder = AnsweringDecoder(*self._read(memory), source_index)
        decoder.model = self
        return decoder

    def context_tokens(self, memory: Memory) -> Ints:
        return memory.lengths

    def token_cost(self) -> TokenCost:
        whole, head = weights_in(self.network), weights_in(self.network.get_output_embeddings())
        return TokenCost(2 * (whole - head), 2 * whole, rereads_source=not self.shares_prompts)


class AnsweringDecoder(CachedDecoder):
    model: DecoderOnly

    def advance(self, tokens: Tensor) -> Tensor:
        positions = self.mask.sum(1, keepdim=True)
        self.mask = torch.cat([self.mask, torch.ones_like(tokens)], 1)
        states, self.cache = self.model.run(
            input_ids=tokens,
            attention_mask=self.mask,
            position_ids=positions,
            cache=self.cache,
            use_cache=True,
        )
        return states
