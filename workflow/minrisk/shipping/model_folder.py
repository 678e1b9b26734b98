"""A trained model as a self-contained folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import torch

from minrisk.config.base import Entry
from minrisk.config.decoding import Decoding, Precision
from minrisk.config.models import MODEL_KINDS, Dropouts, ModelSettings
from minrisk.data.codec import Codec
from minrisk.data.pairs import PairText
from minrisk.data.reading import Ids, Reader, Reading, Sentence
from minrisk.data.sequences import Ints, Sequences
from minrisk.errors import UserError
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.models.ensemble import Ensemble
from minrisk.models.fixed_weights import searching
from minrisk.models.frozen import has_half_weights
from minrisk.models.lora import merge_adapters
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.models.pretrained.saving import save_weights
from minrisk.planning.sizes import gigabytes
from minrisk.search.lines import Translation, sources_of, translate_lines
from minrisk.search.mbr import mbr_translations
from minrisk.search.reranking import reranked_translations
from minrisk.search.translate import Search, best_translations, translate_with
from minrisk.shipping.devices import set_precision
from minrisk.storage import read_stamped, staged_folder, stamp, write_json
from minrisk.tensors import Tensors, map_tensors, write_tensors

MANIFEST = "model.json"
WEIGHTS = "model.safetensors"
PRETRAINED = {"kind": "transformers"}  # in place of settings: the folder has its own config.json


def _load_native(folder: Path, settings: ModelSettings, codec: Codec, styles: int) -> Model:
    model = build_model(settings, len(codec.source), len(codec.target))
    model.set_styles(styles)
    stored = map_tensors(folder / WEIGHTS)[0]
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
    reading: Reading = field(default_factory=Reading)

    @staticmethod
    def load(
        folder: Path, codec: Codec | None = None, dropouts: Dropouts | None = None
    ) -> "ModelFolder":
        """`codec` may bring a pretrained model another prompt, and `dropouts` other rates."""
        manifest = read_stamped(folder / MANIFEST, "model")
        codec, decoding = codec or Codec(folder / "codec"), Decoding(**manifest["decode"])
        reading = Reading(**manifest.get("reading", {}))
        if codec.frame:
            network = load_pretrained(folder, codec.frame, dropouts)
            return ModelFolder(network, None, codec, decoding, reading)
        settings = MODEL_KINDS[manifest["model"]["kind"]].model_validate(manifest["model"])
        settings = dropouts.applied_to(settings) if dropouts else settings
        model = _load_native(folder, settings, codec, manifest.get("styles", 1))
        return ModelFolder(model, settings, codec, decoding, reading)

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

    def to(self, device: torch.device) -> "ModelFolder":
        try:
            self.model.to(device)
        except torch.OutOfMemoryError:
            held = gigabytes(sum(x.numel() * x.element_size() for x in self.model.parameters()))
            raise UserError(f"the model's weights take {held}, and do not fit this GPU.") from None
        return self

    def reader(self, settings: Decoding) -> Reader:
        return Reader(self.codec, self.model.limits, self.reading, settings.split)

    def _reward(self, settings: Decoding) -> RewardOfIds | None:
        reward, device = settings.reward, str(self.model.device)
        return RewardOfIds(reward, self.codec, device) if reward else None

    def _precision(self, settings: Decoding) -> Precision | None:
        return settings.precision or ("auto" if has_half_weights(self.model) else None)

    def _search(
        self,
        sources: Sequences,
        texts: Sequence[PairText],
        settings: Decoding,
        reward: RewardOfIds | None,
        on_progress: Callable[[int], None],
        by_probability: Search = best_translations,
    ) -> list[Ids]:
        def search_of(rows: Ints) -> Search:
            if reward is None:
                return by_probability
            search = mbr_translations if settings.mbr else reranked_translations
            return partial(search, reward=reward, texts=texts and [texts[row] for row in rows])

        with searching(self.model, set_precision(self._precision(settings), self.model.device)):
            try:
                return translate_with(self.model, sources, settings, on_progress, search_of)
            except torch.OutOfMemoryError:
                raise UserError(
                    "the GPU ran out of memory on a single sentence. Lower `beam`, or the "
                    "`samples` of `mbr`, or use a larger card."
                ) from None

    def translate(self, sources: Sequences, settings: Decoding) -> list[Ids]:
        """Of ids, as they are."""
        return self._search(sources, (), settings, self._reward(settings), lambda done: None)

    def translate_lines(
        self,
        lines: Sequence[str],
        settings: Decoding,
        ids: Sequences | None = None,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        by_probability: Search = best_translations,
    ) -> list[Translation]:
        """Of raw text. `ids` are the lines' own, if they are from a binarised split.

        `by_probability` searches a batch, unless a reward chooses among its candidates.
        """
        reader, reward = self.reader(settings), self._reward(settings)

        def search(sentences: list[Sentence]) -> list[Ids]:
            texts = [
                PairText(x.text, None, x.translation, None if x.is_plain else reader.target_ids)
                for x in sentences
            ]
            sources, total = sources_of(sentences), len(sentences)
            return self._search(
                sources, texts, settings, reward, lambda x: on_progress(x, total), by_probability
            )

        return translate_lines(reader, lines, search, ids)

    def _save_weights(self, folder: Path, weights: Tensors | None) -> Entry:
        """Returns what the manifest says of them. A native model's adapters are merged."""
        if not isinstance(model := self.model, PretrainedModel):
            merge_adapters(model)
            write_tensors(folder / WEIGHTS, dict(model.named_parameters()))
            return stamp("model", 1) | ({"styles": model.styles} if model.styles > 1 else {})
        has_adapters = save_weights(model, folder, weights)
        base = model.origin and model.has_frozen_base and model.origin.base_name
        entry = stamp("model") | {"adapters": True} if has_adapters else stamp("model", 1)
        return entry | ({"base": base} if base else {})

    def manifest(self) -> Entry:
        settings = self.settings.model_dump() if self.settings else PRETRAINED
        manifest = {"model": settings, "decode": self.decoding.model_dump()}
        return manifest | ({"reading": reading} if (reading := self.reading.chosen()) else {})

    def save(
        self, folder: Path, provenance: Entry, curves: object, weights: Tensors | None = None
    ) -> None:
        """The folder needs no other. `weights` are those of a sharded model, made whole."""
        with staged_folder(folder, MANIFEST) as scratch:
            about_weights = self._save_weights(scratch, weights)
            self.codec.copy_to(scratch / "codec")
            write_json(scratch / "provenance.json", provenance)
            write_json(scratch / "curves.json", curves)
            write_json(scratch / MANIFEST, about_weights | self.manifest())
