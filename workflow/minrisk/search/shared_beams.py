"""Tries many length penalties on a text, at the cost of one beam search."""

from collections.abc import Sequence

import torch

from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Ints, Sequences
from minrisk.models.base import Model
from minrisk.search.beam import beam_searches
from minrisk.search.translate import best_translations


def _but_for_penalty(settings: Decoding) -> str:
    return settings.model_dump_json(exclude={"alpha", "length_penalty"})


class SharedBeams:
    """In place of `best_translations`, for one model and any of these decodings.

    A batch's first search keeps the translations of all those that can share its beam.
    """

    def __init__(self, decodings: Sequence[Decoding]) -> None:
        self._decodings = decodings
        self._found: dict[tuple[bytes, str], list[Sequences]] = {}

    @torch.inference_mode()
    def __call__(
        self, model: Model, sources: Sequences, limits: Ints, settings: Decoding
    ) -> Sequences:
        if settings.beam == 1:
            return best_translations(model, sources, limits, settings)
        kind = _but_for_penalty(settings)
        sharers = [x for x in self._decodings if _but_for_penalty(x) == kind]
        if (key := (sources.tokens.tobytes() + sources.lengths.tobytes(), kind)) not in self._found:
            searches = beam_searches(model, model.encode(sources), limits, sharers)
            self._found[key] = [found.sequences for found in searches]
        return self._found[key][sharers.index(settings)]
