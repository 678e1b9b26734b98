"""Writes a pretrained model's weights. A frozen base is not written again, but linked."""

from pathlib import Path

from safetensors import SafetensorError

from minrisk.data.pretrained.hub import weight_files
from minrisk.errors import UserError
from minrisk.models.lora import adapters_in
from minrisk.models.pretrained.adaptation import Adaptation
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.storage import link
from minrisk.tensors import Tensors, under


def save_whole(model: PretrainedModel, folder: Path, weights: Tensors | None = None) -> None:
    """As one safetensors file, beside the configs that transformers reads.

    `weights` are the model's, by name, if it does not hold them whole itself.
    """
    own = weights and under("network.", weights)
    try:
        model.network.save_pretrained(folder, state_dict=own, max_shard_size=2**62)
    except SafetensorError as error:
        raise UserError(f"could not write {folder}: {error}") from None
    (folder / "model.safetensors").chmod((folder / "config.json").stat().st_mode)


def adaptation_of(model: PretrainedModel, trained: Tensors) -> Adaptation:
    """That which it was loaded with, and then this run's."""
    trained = {name: weight.detach().cpu() for name, weight in trained.items()}
    ids = model.new_rows.ids if model.new_rows else ()
    rows = dict(zip(ids, trained.get("new_rows.weight", ()), strict=True))
    assert model.origin is not None
    return model.origin.adaptation.then(Adaptation(adapters_in(under("network.", trained)), rows))


def save_weights(model: PretrainedModel, folder: Path, weights: Tensors | None = None) -> bool:
    """Returns whether the folder has adapters. transformers finds those by itself."""
    if not model.has_frozen_base:
        save_whole(model, folder, weights)
        return False
    assert model.origin is not None
    for file in weight_files(model.origin.folder):
        link(file, folder / file.name)
    model.origin.config.save_pretrained(folder)
    (folder / "generation_config.json").write_text(model.network.generation_config.to_json_string())
    adaptation = adaptation_of(model, weights or model.trained_weights())
    if adaptation.layers:
        adaptation.write(folder, model.network, model.origin.base_name)
    return bool(adaptation.layers)
