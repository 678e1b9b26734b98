"""What both shapes of transformers model share: states, logits, and a cached decoder."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from minrisk.data.pretrained.frame import Frame
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.models.base import Adapters, Model
from minrisk.models.layout import on_device

# Pieces made for English spell other languages at greater length.
OUTPUT_RATIO = 3


class PretrainedModel(Model):
    def __init__(self, network: Any, frame: Frame) -> None:
        super().__init__()
        self.network, self.frame, self.special_ids = network, frame, frame.special_ids
        self.vocabulary_size, self.state_width = network.get_output_embeddings().weight.shape
        self.prompt_tokens = len(frame.before) + len(frame.after)
        config = network.config.get_text_config(decoder=True)
        self.positions: int = getattr(config, "max_position_embeddings", None) or 2**30
        self.filler: int = getattr(config, "pad_token_id", None) or 0
        self.logit_cap: float | None = getattr(config, "final_logit_softcapping", None)
        scale = getattr(config, "logit_scale", None) or 1
        self.logit_scale: float = scale / getattr(config, "logits_scaling", 1)

    def framed(self, sources: Sequences) -> Sequences:
        return Sequences.of([self.frame.around(ids[:-1]) for ids in sources.tolist()])

    def run(self, **inputs: Any) -> tuple[Tensor, Any]:
        """What reaches the network's output layer, [rows, columns, width], and its cache.

        That layer gets no rows to work on: `logits` runs it, on real tokens and a block at a time.
        """
        states = []

        def intercept(layer: nn.Module, arguments: tuple[Tensor]) -> Tensor:
            states.append(arguments[0])
            return arguments[0][:, :0]

        with self.network.get_output_embeddings().register_forward_pre_hook(intercept):
            output = self.network(**inputs)
        return states[0], output.get("cache")

    def logits(self, states: Tensor) -> Tensor:
        """With what the families add after the output layer. Loading checks that it is all."""
        logits = self.network.get_output_embeddings()(states).to(self.dtype)
        if (bias := self._logit_bias) is not None:
            logits = logits + bias
        if cap := self.logit_cap:
            logits = cap * (logits / cap).tanh()
        return logits if self.logit_scale == 1 else logits * self.logit_scale

    @property
    def _logit_bias(self) -> Tensor | None:
        return getattr(self.network, "final_logits_bias", None)

    @property
    def output_table(self) -> Tensor | None:
        layer = self.network.get_output_embeddings()
        is_product = type(layer) is nn.Linear and layer.bias is None
        unchanged = self._logit_bias is None and not self.logit_cap and self.logit_scale == 1
        return layer.weight if is_product and unchanged else None

    @abstractmethod
    def own_logits(self, source: Sequences, target: Sequences) -> Tensor:
        """For one pair, the logits that the network itself gives."""

    def save_network(self, folder: Path) -> None:
        """As one safetensors file, beside the configs that transformers reads."""
        try:
            self.network.save_pretrained(folder, max_shard_size=2**62)
        except SafetensorError as error:
            raise UserError(f"could not write {folder}: {error}") from None
        (folder / "model.safetensors").chmod((folder / "config.json").stat().st_mode)

    def adapters(self) -> Adapters:
        return Adapters(self.network, "all-linear")

    @contextmanager
    def cutting(self, rate: float) -> Iterator[None]:
        controls = on_device(np.array(self.frame.controls), self.device)

        def cut(table: nn.Module, arguments: tuple[Tensor], vectors: Tensor) -> Tensor:
            ids = arguments[0]
            kept = (torch.rand(ids.shape, device=ids.device) >= rate) | torch.isin(ids, controls)
            return vectors * kept[..., None]

        shape = self.network.get_input_embeddings().weight.shape
        with ExitStack() as stack:
            for part in self.network.modules() if rate else ():
                if isinstance(part, nn.Embedding) and part.weight.shape == shape:
                    stack.enter_context(part.register_forward_hook(cut))
            yield


def weights_in(part: nn.Module) -> int:
    """The weights that every token meets, which leaves out embedding tables."""
    layers = (layer for layer in part.modules() if not isinstance(layer, nn.Embedding))
    return sum(weight.numel() for layer in layers for weight in layer.parameters(recurse=False))
