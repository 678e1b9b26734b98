"""Closeness of meaning: the cosine of two sentences' embeddings, under a multilingual encoder.

The cosine alone is highest for a copy of the source, and is blind to the language. So it is
multiplied by `soundness`, which is 1 for anything that looks like a translation.
"""

from functools import cached_property
from typing import Any

import numpy as np
import regex

from minrisk.data.cleaning import length
from minrisk.data.pretrained.library import SAFELY, opening
from minrisk.data.pretrained.scoring_models import locate
from minrisk.data.sequences import Floats
from minrisk.extras import require_similarity
from minrisk.metrics.base import Reward
from minrisk.metrics.constraint_rewards import KEPT
from minrisk.metrics.language_id import in_wrong_language
from minrisk.metrics.symptoms import COPIED_SHARE, loops, share_found

BATCH_SENTENCES = 32
SHARED_BY_CHANCE = 0.3  # of its character n-grams, a true translation may share with its source
USUAL_RATIO, WILD_RATIO = 1.8, 3.0  # of the longer side's words to the shorter's
SPARE_WORDS = 3  # added to both sides, as short lines vary more
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


def copied_share(source: str, translation: str, language: str) -> float:
    """What rightly carries over does not count: names, numbers, placeholders and addresses."""
    given, own = (_WORD.findall(KEPT.sub(" ", line)) for line in (source, translation))
    names = {word for word in given[1:] if word.istitle()}
    rest = " ".join(word for word in own if word not in names)
    if not rest:  # it says nothing of its own, which is right only if the source is all like that
        return float(bool(given))
    return share_found(rest, [" ".join(x for x in given if x not in names)], language)


def soundness(source: str, hypothesis: str, reference: str | None, language: str) -> float:
    """0 for an empty line, a loop, the wrong language, a copy or a wild length.

    The last two fade in, so that training feels them coming. What the reference does is allowed.
    """
    guide = reference or source
    if not hypothesis.strip():
        return float(not guide.strip())
    if loops(hypothesis) and not loops(guide):
        return 0.0
    excused = reference is not None and in_wrong_language(reference, language)
    if not excused and in_wrong_language(hypothesis, language):
        return 0.0
    copied = copied_share(source, hypothesis, language)
    copied -= copied_share(source, reference, language) if reference else 0.0
    shorter, longer = sorted(length(line) + SPARE_WORDS for line in (guide, hypothesis))
    is_its_own = np.interp(copied, [SHARED_BY_CHANCE, COPIED_SHARE], [1, 0])
    return float(is_its_own * np.interp(longer / shorter, [USUAL_RATIO, WILD_RATIO], [1, 0]))


class Similarity(Reward):
    """To the source, or with `references` to the reference."""

    @property
    def reads_sources(self) -> bool:
        return not self.settings.needs_references or self.settings.safe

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
        if not self.settings.safe:
            return cosines
        guides: list[str | None] = [*references] if references else [None] * len(sources)
        lines = zip(sources, hypotheses, guides, strict=True)
        return cosines.clip(min=0) * np.array([soundness(*x, self.language) for x in lines])
