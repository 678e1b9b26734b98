"""T5, Marian, M2M-100, NLLB, mBART and their like."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from minrisk.data.lengths import MAX_SOURCE_PIECES, LengthLimits
from minrisk.data.pretrained.frame import Frame
from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Decoder, Memory, TokenCost
from minrisk.models.encoded import EncodedSources
from minrisk.models.layout import Grid, on_device
from minrisk.models.pretrained.base import OUTPUT_RATIO, Pass, PretrainedModel, weights_in
from minrisk.models.pretrained.cached_decoder import CachedDecoder
from minrisk.models.pretrained.padding import by_similar_length, packed, padded
from minrisk.tensors import zero_row_


class EncoderDecoder(PretrainedModel):
    def __init__(self, network: Any, frame: Frame) -> None:
        super().__init__(network, frame)
        source_pieces = min(MAX_SOURCE_PIECES, self.positions - self.prompt_tokens)
        target_tokens = self.positions - len(frame.decoder_start)
        self.limits = LengthLimits(source_pieces, target_tokens, OUTPUT_RATIO)
        # Marian starts from an embedding of zeros, and CTranslate2 relies on that.
        is_marian, start = network.config.model_type == "marian", frame.decoder_start[0]
        self.starts_from_zeros = is_marian and not self._target_table[start].any()

    @property
    def _target_table(self) -> Tensor:
        return self.network.get_decoder().get_input_embeddings().weight

    def after_update(self) -> None:
        """The output layer shares that row, and so would train it."""
        if self.starts_from_zeros and self._target_table.requires_grad:
            zero_row_(self._target_table, self.frame.decoder_start[0])

    def network_pass(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        from transformers.modeling_outputs import BaseModelOutput

        others = {name: x for name, x in inputs.items() if name != "encoded"}
        return super().network_pass(
            others | {"encoder_outputs": BaseModelOutput(inputs["encoded"])}
        )

    def encoder_pass(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        return self.network.get_encoder()(**inputs).last_hidden_state, None

    def passes(self) -> list[tuple[Pass, dict[str, Any]]]:
        token = torch.full((1, 1), self.special_ids.end, device=self.device)
        width = self.network.get_encoder().get_input_embeddings().weight.shape[1]
        encoded = torch.zeros(1, 1, width, dtype=self.dtype, device=self.device)
        decoder_inputs = {"encoded": encoded, "decoder_input_ids": token}
        return [(self.encoder_pass, {"input_ids": token}), (self.network_pass, decoder_inputs)]

    def encode(self, sources: Sequences) -> EncodedSources:
        framed, device = self.framed(sources), self.device

        def encode_rows(rows: Ints) -> Tensor:
            ids, mask = padded(framed.select(rows), self.filler, device)
            states, _ = self.through(self.encoder_pass, input_ids=ids, attention_mask=mask)
            return packed(states, 0, framed.lengths[rows])

        states = by_similar_length(encode_rows, framed.lengths, framed.lengths, device)
        return EncodedSources(states, states.new_empty(len(sources), 0), framed.lengths)

    def _source_inputs(self, memory: EncodedSources) -> dict[str, Any]:
        grid = Grid(memory.lengths, self.device)
        return {"encoded": grid.pad(memory.states), "attention_mask": grid.mask.long()}

    def _decoder_inputs(self, targets: Sequences) -> Tensor:
        shifted = [[*self.frame.decoder_start, *ids[:-1]] for ids in targets.tolist()]
        return padded(Sequences.of(shifted), self.filler, self.device)[0]

    def decode(self, memory: EncodedSources, targets: Sequences, source_index: Ints) -> Tensor:
        def decode_rows(rows: Ints) -> Tensor:
            states, _ = self.run(
                **self._source_inputs(memory.select(source_index[rows])),
                decoder_input_ids=self._decoder_inputs(targets.select(rows)),
                use_cache=False,
            )
            return packed(states, len(self.frame.decoder_start) - 1, targets.lengths[rows])

        return by_similar_length(decode_rows, targets.lengths, targets.lengths, self.device)

    def own_logits(self, source: Sequences, target: Sequences) -> Tensor:
        ids = padded(self.framed(source), self.filler, self.device)[0]
        output = self.network(input_ids=ids, decoder_input_ids=self._decoder_inputs(target))
        return output.logits[0, -len(target.tokens) :]

    def start(self, memory: EncodedSources, source_index: Ints) -> Decoder:
        from transformers import DynamicCache, EncoderDecoderCache

        inputs = self._source_inputs(memory)
        inputs["cache"] = EncoderDecoderCache(DynamicCache(), DynamicCache())
        first = on_device(np.tile(self.frame.decoder_start, (len(memory.lengths), 1)), self.device)
        states, cache = self.run(**inputs, decoder_input_ids=first, use_cache=True)
        decoder = SteppingDecoder(states[:, -1], cache, inputs["attention_mask"], source_index)
        decoder.model, decoder.encoded = self, inputs["encoded"][:1]
        return decoder

    def context_tokens(self, memory: Memory) -> Ints:
        """Each hypothesis has its own copy of the source's keys and values."""
        return memory.lengths

    def token_cost(self) -> TokenCost:
        encoder = weights_in(self.network.get_encoder())
        return TokenCost(2 * encoder, 2 * (weights_in(self.network) - encoder))


class SteppingDecoder(CachedDecoder):
    model: EncoderDecoder
    encoded: Tensor  # of one source. The cache holds all that is read, so only its shape matters.

    def reorder(self, index: Tensor, same_sources: bool) -> None:
        """A beam mostly shuffles each source's rows, which leaves the source's keys in place."""
        (self.cache.self_attention_cache if same_sources else self.cache).reorder_cache(index)

    def advance(self, tokens: Tensor) -> Tensor:
        states, self.cache = self.model.run(
            encoded=self.encoded.expand(len(tokens), -1, -1),
            attention_mask=self.mask,
            decoder_input_ids=tokens,
            cache=self.cache,
            use_cache=True,
        )
        return states
