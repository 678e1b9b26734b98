"""What both shapes of transformers model share: states, logits, and a cached decoder."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.library import layers_of
from minrisk.data.sequences import Sequences
from minrisk.models.base import Adapters, Model
from minrisk.models.frozen import FrozenLinear
from minrisk.models.layout import on_device
from minrisk.models.pretrained.adaptation import Adaptation
from minrisk.models.pretrained.new_rows import NewRows

# Pieces made for English spell other languages at greater length.
OUTPUT_RATIO = 3


# A call of the network or its encoder. It takes their arguments, and gives states and any cache.
Pass = Callable[[dict[str, Any]], tuple[Tensor, Any]]


@dataclass(frozen=True)
class Origin:
    """What a model was loaded from."""

    folder: Path
    config: Any  # that fits the folder's weights, to which a new language adds no rows
    adaptation: Adaptation
    base_name: str | None  # on the hub or as the user named it, if the weights are still those


class PretrainedModel(Model):
    origin: Origin | None = None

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
        self.new_rows: NewRows | None = None

    def framed(self, sources: Sequences) -> Sequences:
        return Sequences.of([self.frame.around(ids[:-1]) for ids in sources.tolist()])

    def through(self, compute: Pass, **inputs: Any) -> tuple[Tensor, Any]:
        """Every pass goes through here, so that a sharded model's can wait for their turn."""
        return self.aside["runner"](compute, inputs) if self.is_sharded else compute(inputs)

    def run(self, **inputs: Any) -> tuple[Tensor, Any]:
        return self.through(self.network_pass, **inputs)

    @abstractmethod
    def passes(self) -> list[tuple[Pass, dict[str, Any]]]:
        """Each kind that it makes, with inputs of one token."""

    def layers(self) -> list[nn.Module]:
        return layers_of(self.network)

    def network_pass(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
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
        if self.new_rows:
            logits = self.new_rows(states, logits)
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
        is_product = type(layer) in (nn.Linear, FrozenLinear) and layer.bias is None
        is_product = is_product and not self.new_rows
        unchanged = self._logit_bias is None and not self.logit_cap and self.logit_scale == 1
        return layer.weight if is_product and unchanged else None

    @abstractmethod
    def own_logits(self, source: Sequences, target: Sequences) -> Tensor:
        """For one pair, the logits that the network itself gives."""

    @property
    def has_frozen_base(self) -> bool:
        """Whether its weights are its folder's, but for adapters."""
        own = (x for name, x in self.network.named_parameters() if ".lora_" not in name)
        return self.origin is not None and not any(weight.requires_grad for weight in own)

    def unfreeze(self) -> None:
        """Let all train but Marian's fixed positions. `widen` must follow before they do."""
        for name, weight in self.network.named_parameters():
            weight.requires_grad_(name not in (self.network._keys_to_ignore_on_save or ()))

    @contextmanager
    def frozen_start(self) -> Iterator[Model]:
        with (
            self.new_rows.off() if self.new_rows else nullcontext(),
            super().frozen_start() as start,
        ):
            yield start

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
