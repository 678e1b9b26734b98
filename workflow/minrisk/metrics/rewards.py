"""Builds the reward that a config names, for text or for a model's ids."""

import pkgutil
from collections.abc import Callable
from functools import cache

import numpy as np

from minrisk.config.rewards import REWARDS, RewardSettings
from minrisk.data.codec import Codec
from minrisk.data.pairs import Pairs, PairText
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.metrics.base import Constant, Reward
from minrisk.metrics.corpus_rewards import CorpusReward
from minrisk.metrics.ngram_rewards import NgramReward
from minrisk.metrics.user_reward import UserReward

Texts = list[PairText | None]


def text_reward(settings: RewardSettings, language: str, device: str = "cpu") -> Reward:
    """`language` is that of the hypotheses."""
    kind = UserReward if settings.is_users else pkgutil.resolve_name(REWARDS[settings.name])
    reward: Reward = kind(settings, language, device)
    return reward


class RewardOfIds:
    """Rewards a model's hypotheses. They become text first, unless the reward counts ids."""

    def __init__(self, settings: RewardSettings, codec: Codec, device: str = "cpu") -> None:
        self.settings, self.codec = settings, codec
        self.reward = text_reward(settings, codec.text.target, device)
        self.corpus_rewards = [x for x in self.reward.leaves() if isinstance(x, CorpusReward)]

    def __call__(self, hypotheses: Sequences, pairs: Pairs, source_index: Ints) -> Floats:
        """`source_index` gives each hypothesis's pair."""
        reward, unit = self.reward, self.settings.unit
        if isinstance(reward, Constant):
            return np.full(len(hypotheses), self.settings.scale)
        texts = self._texts(pairs)
        if isinstance(reward, NgramReward) and (unit or reward.default_unit) == "ids":
            own, targets = self._of_whole_lines(hypotheses, pairs.targets, texts, source_index)
            ids = self._countable(own), self._countable(self._unmatchable(targets))
            return self.settings.scale * reward.score_ids(*ids, source_index)
        if isinstance(reward, UserReward) and unit == "ids":
            sources, targets = (x.select(source_index) for x in (pairs.sources, pairs.targets))
            references = targets.tolist() if pairs.has_references else None
            scores = reward.score(sources.tolist(), hypotheses.tolist(), references)
            return self.settings.scale * scores
        return self._on_text(hypotheses, pairs, texts, source_index)

    def _texts(self, pairs: Pairs) -> Texts:
        """On a native model, the n-gram rewards go by the dataset's own words."""
        if not pairs.texts or (isinstance(self.reward, NgramReward) and not self.codec.frame):
            return [None] * len(pairs)
        return list(map(pairs.texts.get, pairs.lines.tolist()))

    def _of_whole_lines(
        self, hypotheses: Sequences, targets: Sequences, texts: Texts, source_index: Ints
    ) -> tuple[Sequences, Sequences]:
        """The hypotheses and references, encoded anew where their ids are only part of the text."""
        if not any(text and text.target_ids for text in texts):
            return hypotheses, targets
        own, references = hypotheses.tolist(), targets.tolist()
        for row, text in enumerate(texts):
            if text and text.target_ids and text.translation:
                references[row] = text.target_ids(text.reference or "")
                for place in np.flatnonzero(source_index == row):
                    ended = not set(own[place][-1:]).isdisjoint(self.codec.special_ids.ends)
                    whole = text.target_ids(text.translation(own[place]))
                    own[place] = whole if ended else whole[:-1]
        return Sequences.of(own), Sequences.of(references)

    def _countable(self, sequences: Sequences) -> Sequences:
        if self.settings.end_token:
            return sequences
        kept = ~self.codec.special_ids.is_end(sequences.tokens)
        lengths = np.bincount(sequences.rows[kept], minlength=len(sequences))
        return Sequences(sequences.tokens[kept], lengths)

    def _unmatchable(self, references: Sequences) -> Sequences:
        """An unknown piece stands for text that no hypothesis has, so it gets an id of its own."""
        unknown = references.tokens == self.codec.special_ids.unknown
        if not unknown.any():
            return references
        tokens = np.where(unknown, len(self.codec.target), references.tokens)
        return Sequences(tokens, references.lengths)

    def as_read(
        self, hypotheses: Sequences, pairs: Pairs, source_index: Ints
    ) -> tuple[list[str], list[str]]:
        """Each hypothesis's source and text, as the reward reads them."""
        texts, rows = self._texts(pairs), source_index.tolist()
        return self._sources(pairs, texts, rows), self._proposed(hypotheses, texts, rows)

    def _view(self) -> Callable[[str], str]:
        """From a line's words to what the reward reads."""
        reward = self.reward
        counts_words = (
            isinstance(reward, NgramReward)
            and not reward.reads_detokenized
            and (self.settings.unit or reward.default_unit) != "ids"
        )
        return str if counts_words else cache(self.codec.target.tokenizer.detokenize)

    def _proposed(self, hypotheses: Sequences, texts: Texts, rows: list[int]) -> list[str]:
        view = self._view()
        return [
            text.translation(ids)
            if (text := texts[row]) and text.translation
            else view(self.codec.target.words(ids))
            for row, ids in zip(rows, hypotheses.tolist(), strict=True)
        ]

    def _sources(self, pairs: Pairs, texts: Texts, rows: list[int]) -> list[str]:
        distinct = [
            text.source if text else self.codec.source.text(ids)
            for text, ids in zip(texts, pairs.sources.tolist(), strict=True)
        ]
        return [distinct[row] for row in rows]

    def _on_text(
        self, hypotheses: Sequences, pairs: Pairs, texts: Texts, source_index: Ints
    ) -> Floats:
        """Text that was not stored is decoded from the ids."""
        rows, view, references = source_index.tolist(), self._view(), None
        proposed = self._proposed(hypotheses, texts, rows)
        sources = self._sources(pairs, texts, rows) if self.reward.reads_sources else None
        if pairs.has_references:
            stored = zip(texts, pairs.lines.tolist(), pairs.targets.tolist(), strict=True)
            distinct = [
                text.reference or "" if text else view(self._reference_words(pairs, line, ids))
                for text, line, ids in stored
            ]
            references = [distinct[row] for row in rows]
        return self.reward(sources, proposed, references)

    def _reference_words(self, pairs: Pairs, line: int, ids: list[int]) -> str:
        """Where the text of an unknown piece was not stored, it is left out."""
        known = [x for x in ids if x != self.codec.special_ids.unknown]
        return pairs.spelled_targets.get(line) or self.codec.target.words(known)
