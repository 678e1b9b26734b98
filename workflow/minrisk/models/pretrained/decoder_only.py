"""Chat and other causal language models. They read the prompt, and only the answer is scored."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from minrisk.data.lengths import MAX_SOURCE_PIECES, LengthLimits
from minrisk.data.pretrained.frame import Frame
from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Decoder, Memory, TokenCost
from minrisk.models.pretrained.base import OUTPUT_RATIO, PretrainedModel, weights_in
from minrisk.models.pretrained.cached_decoder import CachedDecoder
from minrisk.models.pretrained.padding import by_similar_length, packed, padded


@dataclass(frozen=True)
class Prompts(Memory):
    """There is no encoder, so conditioning only puts each source in its prompt."""

    ids: Sequences
    lengths: Ints

    def select(self, rows: Ints) -> Self:
        return type(self)(self.ids.select(rows), self.lengths[rows])


class DecoderOnly(PretrainedModel):
    def __init__(self, network: Any, frame: Frame) -> None:
        super().__init__(network, frame)
        room = self.positions - self.prompt_tokens  # which a source and its translation share
        source_pieces = min(MAX_SOURCE_PIECES, room // 3)
        self.limits = LengthLimits(source_pieces, room - source_pieces, OUTPUT_RATIO)

    def encode(self, sources: Sequences) -> Prompts:
        framed = self.framed(sources)
        return Prompts(framed, framed.lengths)

    def _inputs(self, prompts: Sequences, targets: Sequences) -> dict[str, Tensor]:
        pairs = zip(prompts.tolist(), targets.tolist(), strict=True)
        joined = Sequences.of([[*prompt, *target[:-1]] for prompt, target in pairs])
        ids, mask = padded(joined, self.filler, self.device)
        return {"input_ids": ids, "attention_mask": mask}

    def decode(self, memory: Prompts, targets: Sequences, source_index: Ints) -> Tensor:
        prompts = memory.ids.select(source_index)

        def decode_rows(rows: Ints) -> Tensor:
            inputs = self._inputs(prompts.select(rows), targets.select(rows))
            states, _ = self.run(**inputs, use_cache=False)
            return packed(states, prompts.lengths[rows] - 1, targets.lengths[rows])

        costs = prompts.lengths + targets.lengths
        return by_similar_length(decode_rows, costs, targets.lengths, self.device)

    def own_logits(self, source: Sequences, target: Sequences) -> Tensor:
        output = self.network(**self._inputs(self.framed(source), target))
        return output.logits[0, -len(target.tokens) :]

    def start(self, memory: Prompts, source_index: Ints) -> Decoder:
        ids, mask = padded(memory.ids, self.filler, self.device, on_left=True)
        positions = (mask.cumsum(1) - 1).clamp_(min=0)
        states, cache = self.run(
            input_ids=ids, attention_mask=mask, position_ids=positions, use_cache=True
        )
        decoder = AnsweringDecoder(states[:, -1].clone(), cache, mask, source_index)
        decoder.model = self
        return decoder

    def context_tokens(self, memory: Memory) -> Ints:
        return memory.lengths

    def token_cost(self) -> TokenCost:
        whole, head = weights_in(self.network), weights_in(self.network.get_output_embeddings())
        return TokenCost(2 * (whole - head), 2 * whole, rereads_source=True)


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
