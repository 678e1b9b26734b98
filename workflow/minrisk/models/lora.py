"""Low-rank adapters (Hu et al. 2021), through peft."""

from torch import Tensor

from minrisk.extras import require_pretrained
from minrisk.models.base import Model
from minrisk.models.fixed_weights import forget_copies

SCALE = 2  # of an adapter's product: peft's `lora_alpha` over the rank


def add_adapters(model: Model, rank: int) -> None:
    """Freeze the model, and give each of its linear layers but the output layer an adapter."""
    require_pretrained("`lora`")
    import peft

    place = model.adapters()
    settings = peft.LoraConfig(r=rank, lora_alpha=SCALE * rank, target_modules=place.targets)
    model.aside["lora"] = peft.get_peft_model(place.host, settings)


def adapters_in(weights: dict[str, Tensor]) -> dict[str, tuple[Tensor, Tensor]]:
    """Of a network's named weights, each adapted layer's two matrices: down, and up."""
    layers = (name.partition(".lora_A.")[0] for name in weights if ".lora_A." in name)
    return {
        x: (weights[f"{x}.lora_A.default.weight"], weights[f"{x}.lora_B.default.weight"])
        for x in layers
    }


def merge_adapters(model: Model) -> None:
    """Fold any adapters into the weights, which leaves a plain model."""
    if lora := model.aside.pop("lora", None):
        forget_copies(model)
        lora.merge_and_unload()
