"""Stacked LSTM layers: torch's fused kernel for plain cells, a loop for layer-normalised ones."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import LstmSettings
from minrisk.data.sequences import Ints
from minrisk.models.layout import on_device
from minrisk.models.native.deferred import deferring_weight_gradients
from minrisk.models.native.dropout import Dropout

State = tuple[Tensor, Tensor]  # h and c, each [rows, hidden]


def _gated(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The output gate, and the next cell state."""
    enter, forget, candidate, leave = gates.to(c.dtype).chunk(4, 1)
    return leave.sigmoid(), forget.sigmoid() * c + enter.sigmoid() * candidate.contiguous().tanh()


class PlainLayer(nn.Module):
    """One direction of one layer."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, batch_first=True)
        with torch.no_grad():
            self.lstm.all_weights[0][2][hidden : 2 * hidden] += 1  # start by remembering

    def step(self, x: Tensor, state: State) -> State:
        weights = self.lstm.all_weights[0]
        # Only a GPU has a fused cell, and under autocast that would round the cell state.
        if x.device.type != "cpu" and not torch.is_autocast_enabled(x.device.type):
            h, c = torch.lstm_cell(x, state, *weights)
            return h, c
        gates = functional.linear(x, weights[0], weights[2] + weights[3])
        leave, c = _gated(gates + functional.linear(state[0], weights[1]), state[1])
        return leave * c.tanh(), c

    def forward(self, x: Tensor, state: State) -> Tensor:
        """[rows, length, inputs] to [rows, length, hidden]. Padding comes last, so it is harmless.

        Packed sequences would give each row's last cell state too, but lose the CPU's fused kernel.
        """
        self.lstm.train(torch.is_grad_enabled())  # cuDNN has no backward pass in evaluation mode
        dtype = self.lstm.all_weights[0][0].dtype
        h, c = (part[None].to(dtype) for part in state)
        # cuDNN may take float16, which underflows. oneDNN has bfloat16 cells only for some CPUs.
        reduced = x.is_cpu and torch.is_autocast_enabled("cpu")
        reduced = reduced and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
        with torch.autocast(x.device.type, enabled=reduced):
            return self.lstm(x.to(dtype), (h, c))[0]


class NormalizedLayer(nn.Module):
    """The layer-normalised LSTM of Ba et al. (2016)."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 4 * hidden, bias=False)
        self.from_state = nn.Linear(hidden, 4 * hidden, bias=False)
        self.input_norm = nn.LayerNorm(4 * hidden)
        self.state_norm = nn.LayerNorm(4 * hidden, bias=False)
        self.cell_norm = nn.LayerNorm(hidden)
        with torch.no_grad():
            self.input_norm.bias[hidden : 2 * hidden] += 1  # start by remembering

    def _drive(self, x: Tensor) -> Tensor:
        return self.input_norm(self.from_input(x).to(self.cell_norm.weight.dtype))

    def _advance(self, drive: Tensor, state: State) -> State:
        gates = drive + self.state_norm(self.from_state(state[0]).to(drive.dtype))
        leave, c = _gated(gates, state[1])
        return leave * self.cell_norm(c).tanh(), c

    def step(self, x: Tensor, state: State) -> State:
        return self._advance(self._drive(x), state)

    def forward(self, x: Tensor, state: State) -> Tensor:
        outputs = []
        drives = self._drive(x).unbind(1)
        with deferring_weight_gradients(x.device):
            for drive in drives:
                state = self._advance(drive, state)
                outputs.append(state[0])
        return torch.stack(outputs, 1)


class Recurrent(nn.Module):
    """Dropout acts on the stack's input, between its layers and on its output, never on state."""

    def __init__(self, settings: LstmSettings, inputs: int, directions: int = 1) -> None:
        super().__init__()
        kind = NormalizedLayer if settings.layer_norm else PlainLayer
        self.size = settings.hidden // directions
        self.layers: list[list[PlainLayer | NormalizedLayer]] = []
        self.dropouts = nn.ModuleList()
        for depth in range(settings.layers):
            width = settings.hidden if depth else inputs
            self.layers.append([kind(width, self.size) for _ in range(directions)])
            for name, layer in zip(("forth", "back"), self.layers[-1], strict=False):
                self.add_module(f"{name}{depth}", layer)
            self.dropouts.append(Dropout(settings.dropout if depth else settings.input_dropout))
        self.output_dropout = Dropout(settings.output_dropout)

    def step(self, x: Tensor, states: list[State]) -> tuple[Tensor, list[State]]:
        advanced = []
        for (layer,), dropout, state in zip(self.layers, self.dropouts, states, strict=True):
            advanced.append(layer.step(dropout(x), state))
            x = advanced[-1][0]
        return self.output_dropout(x), advanced

    def forward(
        self, x: Tensor, lengths: Ints, states: list[State] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Whole padded sequences. Returns the outputs, and each layer's output after its last
        real token as [rows, layers, hidden]. The two directions are joined in both."""
        blank = (x.new_zeros(len(x), self.size),) * 2
        last = (torch.arange(len(x), device=x.device), on_device(lengths - 1, x.device))
        summaries = []
        for depth, (forth, *back) in enumerate(self.layers):
            inputs = self.dropouts[depth](x)
            x = forth(inputs, states[depth] if states else blank)
            summaries.append(x[last])
            if back:
                y = back[0](_reverse(inputs, lengths), blank)
                summaries[-1] = torch.cat([summaries[-1], y[last]], 1)
                x = torch.cat([x, _reverse(y, lengths)], 2)
        return self.output_dropout(x), torch.stack(summaries, 1)


def _reverse(x: Tensor, lengths: Ints) -> Tensor:
    """Reverse each row's real tokens, and leave its padding behind them."""
    rows, columns = x.shape[:2]
    places = on_device(lengths - 1, x.device)[:, None] - torch.arange(columns, device=x.device)
    cells = places % columns + columns * torch.arange(rows, device=x.device)[:, None]
    return x.flatten(0, 1).index_select(0, cells.flatten()).view(x.shape)
