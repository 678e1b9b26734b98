"""All that runs with `lora` have added to a base, in the two files that peft reads."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from minrisk.errors import UserError
from minrisk.models.frozen import FrozenLinear
from minrisk.models.lora import SCALE
from minrisk.storage import read_json, write_json
from minrisk.tensors import Tensors, read_tensors, write_tensors

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
_PREFIX, _DOWN, _UP = "base_model.model.", ".lora_A.weight", ".lora_B.weight"
_ROWS = ".token_adapter.trainable_tokens_delta"


@dataclass(frozen=True)
class Adaptation:
    # By layer, the matrices down and up. Those of successive runs are stacked, so their ranks add.
    layers: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)
    rows: dict[int, Tensor] = field(default_factory=dict)  # the embeddings of a new language

    @staticmethod
    def read(folder: Path) -> "Adaptation":
        stored = read_tensors(folder / WEIGHTS)
        ids = read_json(folder / CONFIG)["trainable_token_indices"] or []
        names = (name.removesuffix(_DOWN) for name in stored if name.endswith(_DOWN))
        layers = {x.removeprefix(_PREFIX): (stored[x + _DOWN], stored[x + _UP]) for x in names}
        rows = next((x for name, x in stored.items() if name.endswith(_ROWS)), torch.empty(0))
        return Adaptation(layers, dict(zip(ids, rows, strict=True)))

    def then(self, later: "Adaptation") -> "Adaptation":
        layers = dict(self.layers)
        for name, (down, up) in later.layers.items():
            earlier = layers.get(name, (down[:0], up[:, :0]))
            layers[name] = torch.cat([earlier[0], down]), torch.cat([earlier[1], up], 1)
        return Adaptation(layers, self.rows | later.rows)

    @torch.no_grad()
    def apply_to(self, network: Any) -> None:
        parts = dict(network.named_modules())
        if unknown := self.layers.keys() - parts.keys():
            raise UserError(f"{WEIGHTS} adapts {min(unknown)}, which its model lacks.")
        for name, (down, up) in self.layers.items():
            if isinstance(layer := parts[name], FrozenLinear):
                layer.down, layer.up = down, SCALE * up
            else:  # GPT-2's layers hold their weights transposed
                weight = layer.weight if isinstance(layer, nn.Linear) else layer.weight.T
                weight.addmm_(up, down, alpha=SCALE)
        for index, row in self.rows.items():
            network.get_input_embeddings().weight[index] = row

    def write(self, folder: Path, network: Any, base_name: str | None) -> None:
        tensors, parts = Tensors(), dict(network.named_modules())
        for name, (down, up) in self.layers.items():
            tensors |= {_PREFIX + name + _DOWN: down, _PREFIX + name + _UP: up}
        if self.rows:
            table = next(name for name, x in parts.items() if x is network.get_input_embeddings())
            tensors[_PREFIX + table + _ROWS] = torch.stack(list(self.rows.values()))
        write_tensors(folder / WEIGHTS, tensors, {"format": "pt"})
        name, (down, _) = next(iter(self.layers.items()))
        settings = {
            "peft_type": "LORA",
            "task_type": "SEQ_2_SEQ_LM" if network.config.is_encoder_decoder else "CAUSAL_LM",
            "base_model_name_or_path": base_name,
            "r": len(down),
            "lora_alpha": SCALE * len(down),
            "target_modules": list(self.layers),
            "fan_in_fan_out": not isinstance(
                getattr(parts[name], "base_layer", parts[name]), nn.Linear
            ),
            "trainable_token_indices": list(self.rows) or None,
        }
        write_json(folder / CONFIG, settings)
