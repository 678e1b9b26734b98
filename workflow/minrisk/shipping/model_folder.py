"""A trained model as a self-contained folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from minrisk.config.decoding import Decoding
from minrisk.config.models import MODEL_KINDS, Dropouts, ModelSettings
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.models.ensemble import Ensemble
from minrisk.models.fixed_weights import searching
from minrisk.models.lora import merge_adapters
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.search.mbr import mbr_translations
from minrisk.search.reranking import reranked_translations
from minrisk.search.translate import Search, best_translations, translate
from minrisk.shipping.devices import use_bfloat16
from minrisk.shipping.tensors import read_tensors, write_tensors
from minrisk.storage import read_stamped, staged_folder, stamp, write_json

MANIFEST = "model.json"
WEIGHTS = "model.safetensors"
PRETRAINED = {"kind": "transformers"}  # in place of settings: the folder has its own config.json


def _load_native(folder: Path, settings: ModelSettings, codec: Codec, styles: int) -> Model:
    model = build_model(settings, len(codec.source), len(codec.target))
    model.set_styles(styles)
    stored = read_tensors(folder / WEIGHTS)[0]
    found, expected = (
        {k: x.shape for k, x in each.items()} for each in (stored, model.state_dict())
    )
    if found != expected:
        name = min(k for k in found.keys() | expected.keys() if found.get(k) != expected.get(k))
        raise UserError(
            f"{folder / WEIGHTS} holds another model's weights: {name} does not fit the settings "
            f"in {MANIFEST} and the vocabulary in codec/."
        )
    model.load_state_dict(stored)
    return model


@dataclass(frozen=True)
class ModelFolder:
    model: Model
    settings: ModelSettings | None  # of a native model
    codec: Codec
    decoding: Decoding

    @staticmethod
    def load(
        folder: Path, codec: Codec | None = None, dropouts: Dropouts | None = None
    ) -> "ModelFolder":
        """`codec` may bring a pretrained model another prompt, and `dropouts` other rates."""
        manifest = read_stamped(folder / MANIFEST, "model")
        codec, decoding = codec or Codec(folder / "codec"), Decoding(**manifest["decode"])
        if codec.frame:
            return ModelFolder(
                load_pretrained(folder, codec.frame, dropouts), None, codec, decoding
            )
        settings = MODEL_KINDS[manifest["model"]["kind"]].model_validate(manifest["model"])
        settings = dropouts.applied_to(settings) if dropouts else settings
        model = _load_native(folder, settings, codec, manifest.get("styles", 1))
        return ModelFolder(model, settings, codec, decoding)

    @staticmethod
    def load_ensemble(folders: Sequence[Path]) -> "ModelFolder":
        """It decodes with the first one's settings."""
        members = [ModelFolder.load(folder) for folder in folders]
        for folder, member in zip(folders, members, strict=True):
            if member.codec.digest != members[0].codec.digest:
                raise UserError(
                    f"{folders[0]} and {folder} have different subwords or prompts, so they cannot "
                    "be an ensemble. Its models must be trained on one dataset, or from one start."
                )
        if len(members) == 1:
            return members[0]
        return replace(members[0], model=Ensemble([x.model for x in members]), settings=None)

    def translate(
        self,
        sources: Sequences,
        settings: Decoding,
        on_progress: Callable[[int], None] = lambda done: None,
    ) -> list[list[int]]:
        search: Search = best_translations
        if settings.reward:
            reward = RewardOfIds(settings.reward, self.codec, str(self.model.device))
            search = partial(
                mbr_translations if settings.mbr else reranked_translations, reward=reward
            )
        with searching(self.model, use_bfloat16(settings.precision, self.model.device)):
            return translate(self.model, sources, settings, on_progress, search)

    def save(self, folder: Path, provenance: dict[str, Any], curves: object) -> None:
        """Any adapters are merged first, so that the folder needs no other."""
        merge_adapters(self.model)
        settings = self.settings.model_dump() if self.settings else PRETRAINED
        manifest = {**stamp("model"), "model": settings, "decode": self.decoding.model_dump()}
        if self.model.styles > 1:
            manifest["styles"] = self.model.styles
        with staged_folder(folder, MANIFEST) as scratch:
            if isinstance(self.model, PretrainedModel):
                self.model.save_network(scratch)
            else:
                write_tensors(scratch / WEIGHTS, self.model.state_dict())
            self.codec.copy_to(scratch / "codec")
            write_json(scratch / "provenance.json", provenance)
            write_json(scratch / "curves.json", curves)
            write_json(scratch / MANIFEST, manifest)
