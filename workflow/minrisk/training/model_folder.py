"""A trained model as a self-contained folder."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minrisk.config.models import MODEL_KINDS, ModelSettings
from minrisk.config.runs import Decoding
from minrisk.data.codec import Codec
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.storage import read_stamped, staged_folder, stamp, write_json
from minrisk.training.tensors import read_tensors, write_tensors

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

    def save(self, folder: Path, provenance: dict[str, Any], curves: object) -> None:
        manifest = {"model": self.settings.model_dump(), "decode": self.decoding.model_dump()}
        with staged_folder(folder, MANIFEST) as scratch:
            write_tensors(scratch / WEIGHTS, self.model.state_dict())
            hidden = shutil.ignore_patterns(".*")
            shutil.copytree(self.codec.folder, scratch / "codec", ignore=hidden)
            write_json(scratch / "provenance.json", provenance)
            write_json(scratch / "curves.json", curves)
            write_json(scratch / MANIFEST, {**stamp("model"), **manifest})
