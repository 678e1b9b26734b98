"""The LSTM encoder-decoder, with or without attention and input feeding."""

import numpy as np
import torch
from torch import Tensor

from minrisk.config.models import LstmSettings
from minrisk.data.sequences import Ints, Sequences, spans
from minrisk.data.special_ids import END
from minrisk.errors import UserError
from minrisk.models.base import Adapters, Decoder
from minrisk.models.encoded import EncodedSources
from minrisk.models.layout import Grid, SharedSources, on_device, similar_rows
from minrisk.models.native.base import Embeddings, NativeModel
from minrisk.models.native.deferred import deferring_weight_gradients
from minrisk.models.native.luong import LuongAttention
from minrisk.models.native.recurrent import Recurrent, State

CPU_PADDING = 256  # the tokens that cost as much as one more call of the encoder


class Lstm(NativeModel):
    """Each decoder layer starts with its encoder layer's last output, as both h and c."""

    def __init__(self, settings: LstmSettings, source_size: int, target_size: int) -> None:
        super().__init__(settings.hidden, target_size)
        width, hidden = settings.embedding, settings.hidden
        self.attention = None if settings.attention == "none" else LuongAttention(settings)
        self.feeds_input = self.attention is not None and settings.input_feeding
        sizes = (source_size, target_size)
        self.embeddings = Embeddings(sizes, (width, hidden), settings.tie, std=width**-0.5)
        self.scale = width**0.5  # inputs of unit variance, from a table that may be tied
        self.encoder = Recurrent(settings, width, directions=1 + settings.bidirectional)
        self.decoder = Recurrent(settings, width + hidden * self.feeds_input)

    def adapters(self) -> Adapters:
        raise UserError("`lora` adapts linear layers, and an LSTM's weights are in its cells.")

    def embed(self, side: str, tokens: Tensor) -> Tensor:
        return self.embeddings(side, tokens) * self.scale

    def encode(self, sources: Sequences) -> EncodedSources:
        """The fused cells compute padding too, so a CPU takes sources of like length together."""
        lengths, device, dtype = sources.lengths, self.device, self.output_table.dtype
        embedded = self.embed("source", on_device(sources.tokens, device))
        groups = (
            similar_rows(lengths, CPU_PADDING) if embedded.is_cpu else [np.arange(len(lengths))]
        )
        parts = []
        for rows in groups:
            grid, tokens = Grid(lengths[rows], device), spans(sources.starts[rows], lengths[rows])
            x = grid.pad(embedded.index_select(0, on_device(tokens, device)))
            outputs, last_outputs = self.encoder(x, lengths[rows])
            parts.append((grid.pack(outputs), last_outputs))
        states, summaries = (torch.cat(part).to(dtype) for part in zip(*parts, strict=True))
        order = np.concatenate(groups)
        return EncodedSources(states, summaries, lengths[order]).select(np.argsort(order))

    def first_states(self, memory: EncodedSources, source_index: Ints) -> list[State]:
        summaries = memory.summaries.index_select(0, on_device(source_index, self.device))
        return [(layer, layer) for layer in summaries.transpose(0, 1).contiguous()]

    def source_tensors(self, memory: EncodedSources) -> list[Tensor]:
        """The padded keys, values and mask that attention reads."""
        grid = Grid(memory.lengths, self.device)
        if self.attention is None:
            return [grid.mask]
        keys = self.attention.key(memory.states).to(memory.states.dtype)
        return [grid.pad(keys), grid.pad(memory.states), grid.mask]

    def attend(self, states: Tensor, grid: Grid, sources: list[Tensor]) -> Tensor:
        """`grid` gathers the states of one source, from however many targets, in one row."""
        if self.attention is None:
            return states
        context = self.attention.context(grid.pad(states), *sources)
        return self.attention(grid.pack(context), states)

    def decode(self, memory: EncodedSources, targets: Sequences, source_index: Ints) -> Tensor:
        if self.feeds_input:
            return self._decode_stepwise(memory, targets, source_index)
        grid = Grid(targets.lengths, self.device)
        x = grid.pad(self.embed("target", on_device(targets.shifted(END), self.device)))
        outputs, _ = self.decoder(x, targets.lengths, self.first_states(memory, source_index))
        queries = np.bincount(source_index[targets.rows], minlength=len(memory.lengths))
        by_source = Grid(queries, self.device)
        return self.attend(grid.pack(outputs), by_source, self.source_tensors(memory))

    def _decode_stepwise(
        self, memory: EncodedSources, targets: Sequences, source_index: Ints
    ) -> Tensor:
        """Input feeding makes each step wait for the last one's attention, so nothing fuses."""
        by_time = np.argsort(targets.positions, kind="stable")
        inputs = self.embed("target", on_device(targets.shifted(END)[by_time], self.device))
        decoder, lengths, outputs = LstmDecoder(self, memory, source_index), targets.lengths, []
        with deferring_weight_gradients(self.device):
            for position, x in enumerate(inputs.split(np.bincount(targets.positions).tolist())):
                if len(x) < len(lengths):
                    running = np.flatnonzero(lengths > position)
                    decoder.keep(running)
                    lengths = lengths[running]
                outputs.append(decoder.advance(x))
        return torch.cat(outputs).index_select(0, on_device(np.argsort(by_time), self.device))

    def start(self, memory: EncodedSources, source_index: Ints) -> Decoder:
        return LstmDecoder(self, memory, source_index)


class LstmDecoder(Decoder):
    def __init__(self, model: Lstm, memory: EncodedSources, source_index: Ints) -> None:
        self.model = model
        self.sources = SharedSources(model.source_tensors(memory), source_index)
        self.states = model.first_states(memory, source_index)
        self.output = torch.zeros_like(self.states[0][0])

    def advance(self, embedded: Tensor) -> Tensor:
        x = torch.cat([embedded, self.output], 1) if self.model.feeds_input else embedded
        x, self.states = self.model.decoder.step(x, self.states)
        self.output = self.model.attend(x, self.sources.grid, self.sources.tensors)
        return self.output

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is None:
            tokens = self.model.first_tokens(len(self.output))
        return self.advance(self.model.embed("target", tokens))

    def keep(self, rows: Ints) -> None:
        self.sources.keep(rows)
        self.shuffle(on_device(rows, self.model.device))

    def shuffle(self, rows: Tensor) -> None:
        self.states = [(h.index_select(0, rows), c.index_select(0, rows)) for h, c in self.states]
        self.output = self.output.index_select(0, rows)
