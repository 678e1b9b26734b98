"""Closeness of meaning: the cosine of two sentences' embeddings, under a multilingual encoder.

The cosine alone is highest for a copy of the source, and is blind to the language. So it is
multiplied by `soundness`, which is 1 for anything that looks like a translation.
"""

from functools import cached_property
from typing import Any

from minrisk.data.pretrained.library import SAFELY, opening
from minrisk.data.pretrained.scoring_models import locate
from minrisk.data.sequences import Floats
from minrisk.extras import require_similarity
from minrisk.metrics.base import Reward
from minrisk.metrics.soundness import soundnesses

BATCH_SENTENCES = 32


class Similarity(Reward):
    """To the source, or with `references` to the reference."""

    @property
    def reads_sources(self) -> bool:
        return not self.settings.needs_references or self.settings.is_safe

    @cached_property
    def _encoder(self) -> Any:
        require_similarity()
        import torch
        from sentence_transformers import SentenceTransformer

        model = self.settings.scoring_model
        assert model is not None
        folder = locate(model)
        # Loading draws random numbers, and a resumed run loads at another step.
        with opening("sentence encoder", model.pretrained), torch.random.fork_rng(devices=[]):
            return SentenceTransformer(str(folder), device=self.device, **SAFELY)

    def cosines(self, first: list[str], second: list[str]) -> Floats:
        import torch

        rows = {line: row for row, line in enumerate(dict.fromkeys(first + second))}
        with torch.autocast(torch.device(self.device).type, enabled=False):
            vectors = self._encoder.encode(
                list(rows),
                batch_size=BATCH_SENTENCES,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        left, right = (vectors[[rows[line] for line in side]] for side in (first, second))
        return (left * right).sum(1).astype(float)

    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        references = references if self.settings.needs_references else None
        cosines = self.cosines(hypotheses, references or sources)
        if not self.settings.is_safe:
            return cosines
        return cosines.clip(min=0) * soundnesses(sources, hypotheses, references, self.language)
