"""Batched beam search. Each source is searched as if it were alone.

The device extends and prunes the beams. After each stretch, the host follows those steps to note
which hypotheses have ended, and which sources are done.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.data.special_ids import SpecialIds
from minrisk.models.base import Memory, Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import exp_below_
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.ranking import ban_, best_tokens, part_rows
from minrisk.search.stretches import stretches, to_host


def length_penalty(length: Ints | int, settings: Decoding) -> Floats:
    """What a log-probability is divided by. The length counts the end token."""
    base = (5 + length) / 6 if settings.length_penalty == "gnmt" else length
    return np.power(base, settings.alpha, dtype=float)


def _next_tokens(
    logits: Tensor, must_end: Tensor, count: int, special: SpecialIds
) -> tuple[Tensor, Tensor]:
    """Each row's `count` likeliest tokens, after their log-probabilities."""
    allowed = ban_(logits.clone(), special.banned, -torch.inf) if special.banned else logits
    best, tokens = best_tokens(allowed, count)
    peaks = logits.amax(1, keepdim=True) if special.banned else best[:, :1]
    values = torch.cat([logits[:, special.end, None], best], 1) - peaks
    values -= exp_below_(logits, peaks).sum(1, keepdim=True).log()
    log_probs = values.nan_to_num_(nan=-1e9, neginf=-1e9)
    only_end = torch.full_like(best, -torch.inf)
    only_end[:, 0] = log_probs[:, 0]
    ending = must_end[:, None]
    return torch.where(ending, only_end, log_probs[:, 1:]), tokens.masked_fill(ending, special.end)


class _Beams:
    """The running hypotheses, on the device. Every source has the same number of rows."""

    def __init__(self, model: Model, memory: Memory, beam: int) -> None:
        self.model, self.beam, sources = model, beam, len(memory.lengths)
        self.decoder = model.start(memory, np.arange(sources))
        self.totals = torch.zeros(sources, 1, dtype=torch.float64, device=model.device)
        self.tokens: Tensor | None = None  # like `totals`, [sources, rows of each]

    def advance(self, at_limit: Tensor) -> Tensor:
        """Add a token. Returns the totals, parents and tokens of each source's best continuations
        and then of as many that go on, as [3, 2, sources, rows of each]."""
        special, (sources, width) = self.model.special_ids, self.totals.shape
        states = self.decoder.step(None if self.tokens is None else self.tokens.flatten())
        # A row can end in only so many ways, so this count leaves `beam` to go on with.
        count = self.beam + len(special.ends)
        must_end = at_limit[:, None].expand(-1, width).flatten()
        rows = part_rows(self.model, len(states))
        parts = zip(states.split(rows), must_end.split(rows), strict=True)
        found = [_next_tokens(self.model.logits(x), ends, count, special) for x, ends in parts]
        values, tokens = map(torch.cat, zip(*found, strict=True))
        totals = (self.totals.reshape(-1, 1) + values).view(sources, -1)
        tokens = tokens.reshape(sources, -1)
        unended = totals.clone()
        for end in special.ends:
            unended.masked_fill_(tokens == end, -torch.inf)

        ranked = torch.stack([totals, unended]).sort(dim=2, descending=True, stable=True)
        totals, places = ranked.values[..., : self.beam], ranked.indices[..., : self.beam]
        parents, tokens = places // values.shape[1], tokens.expand(2, -1, -1).gather(2, places)
        self.totals, self.tokens = totals[1], tokens[1]
        self._follow(parents[1], width)
        return torch.stack([totals, parents.double(), tokens.double()])

    def _follow(self, parents: Tensor, old_width: int) -> None:
        """Give each row the cache of its parent, which is counted within its source."""
        sources, width = parents.shape
        if width > old_width:  # a beam starts as one row
            copies = np.minimum(np.arange(width), old_width - 1)
            self.decoder.keep((old_width * np.arange(sources)[:, None] + copies).ravel())
        firsts = width * torch.arange(sources, device=parents.device)[:, None]
        self.decoder.shuffle((firsts + parents).flatten())

    def keep(self, sources: Ints) -> None:
        assert self.tokens is not None
        index, width = on_device(sources, self.totals.device), self.totals.shape[1]
        self.totals, self.tokens = self.totals[index], self.tokens[index]
        self.decoder.keep((width * sources[:, None] + np.arange(width)).ravel())


class _Endings:
    """What the beams have found, on the host. Its arrays are of the sources still searched."""

    def __init__(self, limits: Ints, settings: Decoding, special: SpecialIds) -> None:
        self.settings, self.special, self.found = settings, special, list[Hypotheses]()
        self.sources, self.limits = np.arange(len(limits)), limits
        self.paths = np.zeros((len(limits), 1, 0), np.int64)  # [sources, rows of each, length]
        self.count, self.best_score = np.zeros(len(limits), int), np.full(len(limits), -np.inf)
        self.going = np.ones(len(limits), bool)

    def follow(self, step: Floats) -> None:
        """Take in what `_Beams.advance` returned."""
        (totals, going_totals), (parents, tokens) = step[0], step[1:].astype(np.int64)
        length = self.paths.shape[2] + 1
        penalty = length_penalty(length, self.settings)
        ends = self.going[:, None] & self.special.is_end(tokens[0]) & np.isfinite(totals)
        owners = np.nonzero(ends)[0]
        finished = np.column_stack([self.paths[owners, parents[0][ends]], tokens[0][ends]])
        sequences = Sequences(finished.ravel(), np.full(len(owners), length))
        self.found.append(Hypotheses(sequences, self.sources[owners], totals[ends]))
        self.count += ends.sum(1)
        np.maximum.at(self.best_score, owners, totals[ends] / penalty)

        pasts = self.paths[np.arange(len(self.paths))[:, None], parents[1]]
        self.paths = np.concatenate([pasts, tokens[1][..., None]], 2)
        promising = going_totals[:, 0] / penalty > self.best_score
        self.going &= (length < self.limits) & ((self.count < self.settings.beam) | promising)

    def keep(self, sources: Ints) -> None:
        self.sources, self.limits = self.sources[sources], self.limits[sources]
        self.paths, self.going = self.paths[sources], self.going[sources]
        self.count, self.best_score = self.count[sources], self.best_score[sources]


def beam_search(
    model: Model, memory: Memory, limits: Ints, settings: Decoding, count: int = 1
) -> Hypotheses:
    """Up to `count` hypotheses a source, best first, each of at most its limit in tokens.

    A source is done when `beam` hypotheses have ended and none that is still running scores
    better, at its present length, than the best of them.
    """
    return beam_searches(model, memory, limits, [settings], count)[0]


@torch.no_grad()
def beam_searches(
    model: Model, memory: Memory, limits: Ints, penalties: Sequence[Decoding], count: int = 1
) -> list[Hypotheses]:
    """What `beam_search` finds with each of these, which differ only in their length penalty.

    That never steers a beam: it says when to stop, and which hypothesis wins. So one serves all.
    """
    beams = _Beams(model, memory, penalties[0].beam)
    endings = [_Endings(limits, settings, model.special_ids) for settings in penalties]
    for stretch in stretches(limits.max(), model.device):
        at_limit = on_device(np.array(stretch)[:, None] + 1 == endings[0].limits, model.device)
        for step, each in product(to_host([beams.advance(x) for x in at_limit]), endings):
            each.follow(step)
        going = np.flatnonzero(np.any([each.going for each in endings], 0))
        if not len(going):
            break
        if len(going) < len(endings[0].going):
            beams.keep(going)
            for each in endings:
                each.keep(going)
    return [_best(Hypotheses.join(each.found), each.settings, count) for each in endings]


def _best(found: Hypotheses, settings: Decoding, count: int) -> Hypotheses:
    scores = found.log_probs / length_penalty(found.sequences.lengths, settings)
    order = np.lexsort((-scores, found.source_index))
    ranks = np.arange(len(found)) - np.searchsorted(found.source_index, found.source_index)
    return found.select(order[ranks < count])
