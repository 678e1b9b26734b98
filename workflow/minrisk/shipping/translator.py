"""Raw text in, raw text out, from model folders or an export."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.lines import normalize
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.shipping.exported import Exported, is_export

if TYPE_CHECKING:
    from minrisk.shipping.model_folder import ModelFolder


class Scored(NamedTuple):
    text: str
    score: float  # what the beam ranks by: the log-probability over the length penalty
    log_prob: float


class Translator:
    """Several model folders make an ensemble."""

    def __init__(self, folder: str | os.PathLike[str], *others: str | os.PathLike[str]) -> None:
        self._model: Exported | ModelFolder
        folders = [Path(each) for each in (folder, *others)]
        if exports := [each for each in folders if is_export(each)]:
            if others:
                raise UserError(f"{exports[0]} is an export. An ensemble takes model folders.")
            self._model = Exported(exports[0])
        else:  # an export runs without torch
            from minrisk.shipping import devices, model_folder

            self._model = model_folder.ModelFolder.load_ensemble(folders)
            self._model.model.to(devices.choose_device(threads=None, allow_cpu=True))

    def decode_as(self, decoding: Decoding) -> None:
        """Take these settings in place of those that the model folder holds."""
        assert not isinstance(self._model, Exported)
        self._model = replace(self._model, decoding=decoding)

    def _settings(self, **options: float | None) -> Decoding:
        given = {name: value for name, value in options.items() if value is not None}
        return parse(Decoding, self._model.decoding.model_dump() | given, "")

    def _encoded(self, sentences: Iterable[str]) -> Sequences:
        if isinstance(sentences, str):
            raise TypeError("translate takes a list of sentences, not one string")
        source = self._model.codec.source
        return Sequences.of(
            [source.encode(source.tokenizer.tokenize(normalize(x))) for x in sentences]
        )

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int | None = None,
        batch_tokens: int | None = None,
        alpha: float | None = None,
        style: int | None = None,
    ) -> list[str]:
        """One translation for each sentence. The settings default to the run's `decode`."""
        settings = self._settings(beam=beam, batch_tokens=batch_tokens, alpha=alpha, style=style)
        outputs = self._model.translate(self._encoded(sentences), settings)
        return list(map(self._model.codec.target.text, outputs))

    def n_best(
        self,
        sentences: Iterable[str],
        count: int,
        *,
        beam: int | None = None,
        batch_tokens: int | None = None,
        alpha: float | None = None,
        style: int | None = None,
    ) -> list[list[Scored]]:
        """Each sentence's best hypotheses, from a beam that is at least `count` wide."""
        if isinstance(self._model, Exported):
            raise UserError("an export gives no n-best lists. Use the model folder.")
        if count < 1 or count > (beam or count):
            raise UserError(f"--nbest must be at least 1, and at most the beam, not {count}.")
        from minrisk.search.beam import length_penalty
        from minrisk.search.translate import n_best

        beam = max(count, self._model.decoding.beam) if beam is None else beam
        settings = self._settings(beam=beam, batch_tokens=batch_tokens, alpha=alpha, style=style)
        model, target = self._model.model, self._model.codec.target
        sources = self._encoded(sentences)
        found = n_best(model, sources, settings, count)
        scores = found.log_probs / length_penalty(found.sequences.lengths, settings)
        lists: list[list[Scored]] = [[] for _ in range(len(sources))]
        for row, ids in enumerate(found.sequences.tolist()):
            scored = Scored(target.text(ids), float(scores[row]), float(found.log_probs[row]))
            lists[found.source_index[row]].append(scored)
        return lists
