"""Raw text in, raw text out, from model folders or an export."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from heapq import nlargest
from itertools import islice
from math import fsum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.pretrained.lost_letters import GAP
from minrisk.data.reading import Line
from minrisk.errors import FEW, UserError
from minrisk.search.lines import sources_of
from minrisk.shipping.exported import Exported, is_export

if TYPE_CHECKING:
    from minrisk.shipping.model_folder import ModelFolder

log = logging.getLogger(__name__)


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
            self._model.to(devices.choose_device(threads=None, allow_cpu=True))

    def decode_as(self, decoding: Decoding) -> None:
        """Take these settings in place of those that the model folder holds."""
        assert not isinstance(self._model, Exported)
        self._model = replace(self._model, decoding=decoding)

    def _settings(self, **options: float | None) -> Decoding:
        given = {name: value for name, value in options.items() if value is not None}
        return parse(Decoding, self._model.decoding.model_dump() | given, "")

    @property
    def languages(self) -> tuple[str, str]:
        return self._model.codec.text.source, self._model.codec.text.target

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int | None = None,
        batch_tokens: int | None = None,
        alpha: float | None = None,
        style: int | None = None,
    ) -> list[str]:
        """One translation for each line. The settings default to the run's `decode`."""
        settings = self._settings(beam=beam, batch_tokens=batch_tokens, alpha=alpha, style=style)
        found = self._model.translate_lines(_listed(sentences), settings)
        if lines := [n for n, x in enumerate(found, 1) if GAP in x.text and GAP not in x.line.text]:
            shown = ", ".join(map(str, lines[:FEW])) + ", ..." * (len(lines) > FEW)
            log.warning("line %s: %s stands for a character that the model lacks", shown, GAP)
        return [translation.text for translation in found]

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
        lines = list(map(self._model.reader(settings).line, _listed(sentences)))
        parts = [sentence for line in lines for sentence in line.sentences]
        found = n_best(self._model.model, sources_of(parts), settings, count)
        scores = found.log_probs / length_penalty(found.sequences.lengths, settings)
        lists: list[list[Scored]] = [[] for _ in parts]
        for row, ids in enumerate(found.sequences.tolist()):
            text = parts[found.source_index[row]].translation(ids)
            scored = Scored(text, float(scores[row]), float(found.log_probs[row]))
            lists[found.source_index[row]].append(scored)
        remaining = iter(lists)
        return [_combined(x, list(islice(remaining, len(x.sentences))), count) for x in lines]


def _listed(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("translate takes a list of sentences, not one string")
    return list(sentences)


def _combined(line: Line, lists: list[list[Scored]], count: int) -> list[Scored]:
    """The best ways to take one hypothesis for each sentence, by the mean of their scores."""
    best: list[list[Scored]] = [[]]
    for hypotheses in lists:
        longer = ([*chosen, x] for chosen in best for x in hypotheses)
        best = nlargest(count, longer, key=lambda chosen: sum(x.score for x in chosen))
    return [
        Scored(
            line.joined([x.text for x in chosen]),
            sum(x.score for x in chosen) / max(len(chosen), 1),
            fsum(x.log_prob for x in chosen),
        )
        for chosen in best
    ]
