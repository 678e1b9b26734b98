"""Raw text in, raw text out, from a model folder or an export."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.lengths import cut_long
from minrisk.data.lines import normalize
from minrisk.data.sequences import Sequences
from minrisk.shipping.exported import MANIFEST, Exported

if TYPE_CHECKING:
    from minrisk.shipping.model_folder import ModelFolder


class Translator:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._model: Exported | ModelFolder
        if Path(folder, MANIFEST).exists():
            self._model = Exported(Path(folder))
        else:  # an export runs without torch
            from minrisk.shipping import devices, model_folder

            self._model = model_folder.ModelFolder.load(Path(folder))
            self._model.model.to(devices.choose_device(threads=None))

    def translate(
        self, sentences: Iterable[str], *, beam: int | None = None, batch_tokens: int | None = None
    ) -> list[str]:
        """One translation for each sentence. The settings default to the run's `decode`."""
        if isinstance(sentences, str):
            raise TypeError("translate takes a list of sentences, not one string")
        options = {"beam": beam, "batch_tokens": batch_tokens}
        given = {name: value for name, value in options.items() if value is not None}
        settings = parse(Decoding, self._model.decoding.model_dump() | given, "")
        source, target = self._model.codec.source, self._model.codec.target
        ids = [source.encode(source.tokenizer.tokenize(normalize(line))) for line in sentences]
        sources = cut_long(Sequences.of(ids), "the input")
        return list(map(target.text, self._model.translate(sources, settings)))
