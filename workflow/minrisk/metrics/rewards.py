"""Builds the reward that a config names, for text or for a model's ids."""

import pkgutil
from collections.abc import Callable
from functools import cache

import numpy as np

from minrisk.config.rewards import REWARDS, RewardSettings
from minrisk.data.codec import Codec
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.metrics.base import Constant, Reward
from minrisk.metrics.ngram_rewards import Chrf, NgramReward
from minrisk.metrics.user_reward import UserReward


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

    def __call__(self, hypotheses: Sequences, pairs: Pairs, source_index: Ints) -> Floats:
        """`source_index` gives each hypothesis's pair."""
        reward, unit = self.reward, self.settings.unit
        if isinstance(reward, Constant):
            return np.full(len(hypotheses), self.settings.scale)
        if isinstance(reward, NgramReward) and (unit or reward.default_unit) == "ids":
            ids = self._countable(hypotheses), self._countable(self._unmatchable(pairs.targets))
            return self.settings.scale * reward.score_ids(*ids, source_index)
        if isinstance(reward, UserReward) and unit == "ids":
            sources, targets = (x.select(source_index) for x in (pairs.sources, pairs.targets))
            references = targets.tolist() if pairs.has_references else None
            scores = reward.score(sources.tolist(), hypotheses.tolist(), references)
            return self.settings.scale * scores
        return self._on_text(hypotheses, pairs, source_index)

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

    def _on_text(self, hypotheses: Sequences, pairs: Pairs, source_index: Ints) -> Floats:
        target = self.codec.target
        # GLEU and BLEU count the dataset's own words. All others read detokenised text.
        counts_words = isinstance(self.reward, NgramReward) and not isinstance(self.reward, Chrf)
        view: Callable[[str], str] = str if counts_words else cache(target.tokenizer.detokenize)
        proposed = [view(target.words(ids)) for ids in hypotheses.tolist()]
        sources = references = None
        if self.reward.reads_sources:
            distinct = list(map(self.codec.source.text, pairs.sources.tolist()))
            sources = [distinct[row] for row in source_index]
        if pairs.has_references:
            distinct = list(map(view, self._real_references(pairs)))
            references = [distinct[row] for row in source_index]
        return self.reward(sources, proposed, references)

    def _real_references(self, pairs: Pairs) -> list[str]:
        """As words. Where the text of an unknown piece was not stored, it is left out."""
        unknown, words = self.codec.special_ids.unknown, self.codec.target.words
        return [
            pairs.spelled_targets.get(line) or words([x for x in ids if x != unknown])
            for line, ids in zip(pairs.lines.tolist(), pairs.targets.tolist(), strict=True)
        ]
