"""The round trip as a reward: how well a reverse model finds the source in a translation."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from minrisk.config.languages import base_language
from minrisk.data.lines import normalize
from minrisk.data.sequences import Floats, Sequences, slices_within_budget
from minrisk.data.sides import Side
from minrisk.errors import UserError
from minrisk.metrics.base import SourceReward
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.shipping.model_folder import ModelFolder

BATCH_TOKENS = 2048


def _encoded(lines: list[str], side: Side, most_pieces: int) -> Sequences:
    whole = (side.encode(side.tokenizer.tokenize(normalize(line))) for line in lines)
    return Sequences.of([[*ids[:-1][:most_pieces], ids[-1]] for ids in whole])


class RoundTrip(SourceReward):
    """The mean log-probability of the source's tokens, given the hypothesis. At most 0."""

    @cached_property
    def _reverse(self) -> ModelFolder:
        with torch.random.fork_rng(devices=[]):  # a resumed run loads it at another step
            folder = ModelFolder.load(Path(self.settings.reverse_model))
        reads, language = base_language(folder.codec.text.source), base_language(self.language)
        if language not in (reads, "und"):
            raise UserError(
                f"round-trip: {self.settings.reverse_model} translates from {reads}, "
                f"but it must translate back from {language}."
            )
        folder.model.to(self.device).eval()
        return folder

    @torch.no_grad()
    def of_sources(self, sources: list[str], hypotheses: list[str]) -> Floats:
        model, codec = self._reverse.model, self._reverse.codec
        pairs = list(zip(hypotheses, sources, strict=True))
        distinct = sorted(set(pairs), key=lambda pair: (len(pair[1]), pair))
        given = _encoded([x for x, _ in distinct], codec.source, model.limits.source_pieces)
        wanted = _encoded([x for _, x in distinct], codec.target, model.limits.target_tokens - 1)
        costs = np.maximum(given.lengths, wanted.lengths) + model.prompt_tokens
        with torch.autocast(model.device.type, enabled=False):
            sums = [
                sequence_log_probs(model, model.encode(given.select(part)), wanted.select(part))
                for part in slices_within_budget(costs, BATCH_TOKENS)
            ]
        scores = dict(zip(distinct, np.concatenate(sums) / wanted.lengths, strict=True))
        return np.array([scores[pair] for pair in pairs])
