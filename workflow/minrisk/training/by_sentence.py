"""Turns a batch of lines into what a pretrained model reads when it translates them.

Each row is then one sentence. A reward still judges whole lines: a sentence's sample is set among
the model's greedy translations of the line's other sentences.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from minrisk.config.decoding import Decoding
from minrisk.data.batching import Batch
from minrisk.data.pairs import PairText
from minrisk.data.pretrained.sentence_pairs import (
    SentencePairs,
    sentence_pairs,
    sentence_preferences,
)
from minrisk.data.reading import Ids, Line, Reader, Sentence
from minrisk.data.sequences import Sequences
from minrisk.models.base import Model
from minrisk.models.fixed_weights import searching
from minrisk.objectives.base import Objective
from minrisk.search.lines import search_lines, sources_of
from minrisk.search.translate import translate

NEXT_SENTENCE = 2**40  # added to a line's number, so that each of its sentences has its own


def _in_line(line: Line, others: list[str], place: int, output: Ids) -> str:
    own = line.sentences[place].translation(output)
    return line.joined([*others[:place], own, *others[place + 1 :]])


class BySentence:
    def __init__(self, reader: Reader, model: Model, objective: Objective) -> None:
        self.reader, self.model, self.objective = reader, model, objective

    def _greedy(self, sentences: list[Sentence]) -> list[Ids]:
        if not sentences:
            return []
        sources = sources_of(sentences)
        with searching(self.model, self.objective.compute.bfloat16):
            outputs = translate(self.model, sources, Decoding(beam=1))
        self.objective.count(1, sources, Sequences.of(outputs))
        return outputs

    def _surroundings(self, lines: dict[int, Line]) -> dict[int, list[str]]:
        """The translations of the sentences of each line that has several."""
        is_rewarded = self.objective.settings.rewarded_by
        several = {k: x for k, x in lines.items() if len(x.sentences) > 1 and is_rewarded}
        found = search_lines(list(several.values()), self._greedy)
        return {
            number: list(map(Sentence.translation, x.line.sentences, x.outputs))
            for number, x in zip(several, found, strict=True)
        }

    def _pairs(self, text: PairText) -> SentencePairs:
        settings = self.objective.settings
        if settings.reads_rejected and text.rejected:
            return sentence_preferences(self.reader, text)
        return sentence_pairs(self.reader, text, settings.reads_targets)

    def __call__(self, batch: Batch) -> Batch:
        reader, limits = self.reader, self.model.limits
        raw = {number: text for number in batch.lines.tolist() if (text := batch.texts.get(number))}
        pairs = {number: self._pairs(x) for number, x in raw.items()}
        around = self._surroundings({number: x.line for number, x in pairs.items()})
        rows: list[tuple[Ids, Ids, int]] = []
        texts: dict[int, PairText] = {}
        for source, target, number in zip(
            batch.sources.tolist(), batch.targets.tolist(), batch.lines.tolist(), strict=True
        ):
            if number not in pairs:  # its raw text was not stored
                rows.append((source, target, number))
                continue
            line, targets, rejected = pairs[number]
            is_plain = len(targets) == 1 and line.sentences[0].is_plain
            for place, (sentence, ids) in enumerate(zip(line.sentences, targets, strict=True)):
                if (
                    1 < len(sentence.ids) <= limits.source_pieces + 1
                    and len(ids) <= limits.target_tokens
                ):
                    rows.append((sentence.ids, ids, number + place * NEXT_SENTENCE))
                    texts[rows[-1][2]] = replace(
                        raw[number],
                        translation=partial(_in_line, line, around.get(number, []), place),
                        target_ids=None if is_plain else reader.target_ids,
                        rejected_ids=rejected[place] if rejected else None,
                    )
        return replace(
            batch,
            sources=Sequences.of([row[0] for row in rows]),
            targets=Sequences.of([row[1] for row in rows]),
            lines=np.array([row[2] for row in rows], np.int64),
            texts=texts,
        )
