"""An exported model: CTranslate2's own files, the codec, and the run's decoding settings."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from minrisk.config.decoding import Decoding
from minrisk.data.codec import Codec, Side
from minrisk.data.lengths import output_limits
from minrisk.data.sequences import END, Sequences, slices_within_budget
from minrisk.errors import UserError
from minrisk.storage import read_stamped

log = logging.getLogger(__name__)

MANIFEST = "export.json"
# No piece holds a space, so no text can pose as these.
END_TOKEN, UNKNOWN_TOKEN = "<end token>", "<unknown token>"
# CTranslate2 ends a search when beam * patience hypotheses have ended, even if a better one is
# still running. With its default of 1, some translations come out short.
PATIENCE = 2


def runtime() -> Any:
    try:
        import ctranslate2
    except ImportError:
        raise UserError("an exported model needs: pip install ctranslate2") from None
    return ctranslate2


def vocabulary(side: Side) -> list[str]:
    return [END_TOKEN, UNKNOWN_TOKEN, *side.pieces(range(2, len(side)))]


class Exported:
    def __init__(self, folder: Path) -> None:
        self.decoding = Decoding.model_validate(read_stamped(folder / MANIFEST, "export")["decode"])
        self.codec = Codec(folder / "codec")
        self._pieces = vocabulary(self.codec.source)
        self._ids = {piece: index for index, piece in enumerate(vocabulary(self.codec.target))}
        try:
            self._translator = runtime().Translator(str(folder), "auto")
        except RuntimeError as error:
            raise UserError(f"{folder} is damaged: {error}") from None

    def translate(self, sources: Sequences, settings: Decoding) -> list[list[int]]:
        outputs: list[list[int]] = [[END] for _ in range(len(sources))]
        order = np.argsort(-sources.lengths, kind="stable")
        order, limits = order[sources.lengths[order] > 1], output_limits(sources.lengths)
        for run in slices_within_budget(sources.lengths[order], settings.batch_tokens):
            rows = order[run]
            results = self._translator.translate_batch(
                [[self._pieces[x] for x in ids[:-1]] for ids in sources.select(rows).tolist()],
                beam_size=settings.beam,
                patience=PATIENCE,
                length_penalty=settings.alpha,
                min_decoding_length=0,
                max_decoding_length=int(limits[rows].max()),
            )
            for row, result in zip(rows, results, strict=True):
                outputs[row] = [self._ids[piece] for piece in result.hypotheses[0][: limits[row]]]
        return outputs
