"""Low-rank adapters (Hu et al. 2021), through peft."""

from minrisk.extras import require_pretrained
from minrisk.models.base import Model
from minrisk.models.fixed_weights import forget_copies


def add_adapters(model: Model, rank: int) -> None:
    """Freeze the model, and give each of its linear layers but the output layer an adapter."""
    require_pretrained("`lora`")
    import peft

    place = model.adapters()
    settings = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=place.targets)
    model.aside["lora"] = peft.get_peft_model(place.host, settings)


def merge_adapters(model: Model) -> None:
    """Fold any adapters into the weights, which leaves a plain model."""
    if lora := model.aside.pop("lora", None):
        forget_copies(model)
        lora.merge_and_unload()
