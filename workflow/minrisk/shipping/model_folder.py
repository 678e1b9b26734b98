"""A trained model as a self-contained folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from minrisk.config.decoding import Decoding
from minrisk.config.models import MODEL_KINDS, ModelSettings
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.metrics.rewards import build_reward
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.search.mbr import mbr_translations
from minrisk.search.translate import translate
from minrisk.shipping.tensors import read_tensors, write_tensors
from minrisk.storage import read_stamped, staged_folder, stamp, write_json

MANIFEST = "model.json"
WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class ModelFolder:
    model: Model
    settings: ModelSettings
    codec: Codec
    decoding: Decoding

    @staticmethod
    def load(folder: Path) -> "ModelFolder":
        manifest = read_stamped(folder / MANIFEST, "model")
        settings = MODEL_KINDS[manifest["model"]["kind"]].model_validate(manifest["model"])
        codec = Codec(folder / "codec")
        model = build_model(settings, len(codec.source), len(codec.target))
        model.load_state_dict(read_tensors(folder / WEIGHTS)[0])
        return ModelFolder(model, settings, codec, Decoding.model_validate(manifest["decode"]))

    def translate(
        self,
        sources: Sequences,
        settings: Decoding,
        on_progress: Callable[[int], None] = lambda done: None,
    ) -> list[list[int]]:
        if settings.mbr is None:
            return translate(self.model, sources, settings, on_progress)
        reward = build_reward(settings.mbr.reward, self.codec.target)
        search = partial(mbr_translations, reward=reward)
        return translate(self.model, sources, settings, on_progress, search)

    def save(self, folder: Path, provenance: dict[str, Any], curves: object) -> None:
        manifest = {"model": self.settings.model_dump(), "decode": self.decoding.model_dump()}
        with staged_folder(folder, MANIFEST) as scratch:
            write_tensors(scratch / WEIGHTS, self.model.state_dict())
            self.codec.copy_to(scratch / "codec")
            write_json(scratch / "provenance.json", provenance)
            write_json(scratch / "curves.json", curves)
            write_json(scratch / MANIFEST, {**stamp("model"), **manifest})
