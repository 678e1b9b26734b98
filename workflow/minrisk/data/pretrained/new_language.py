"""Gives the tokenizer of NLLB or M2M-100 a language's tag, and the pieces that its text needs.

Every new piece holds a character that the tokenizer lacked. So text that it could read before
keeps its ids.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from minrisk.config.languages import script_of
from minrisk.config.starts import NewLanguage
from minrisk.data.pretrained.language_tokens import known_codes, nearest_code
from minrisk.data.pretrained.library import library
from minrisk.errors import UserError, suggestion

WORD_START = "\u2581"
MOST_LINES = 1_000_000  # that pieces are learned from
LEAST_PIECE_COUNT = 5

Merges = list[tuple[str, str]]


@dataclass
class _Parts:
    """Of a BPE tokenizer."""

    vocabulary: dict[str, int]
    merges: Merges
    normalizer: Any
    tags: list[str]


def _parts_of_nllb(tokenizer: Any) -> _Parts:
    backend = tokenizer.backend_tokenizer
    merges = [(left, right) for left, right in json.loads(backend.to_str())["model"]["merges"]]
    return _Parts(tokenizer.get_vocab(), merges, backend.normalizer, known_codes(tokenizer))


def _parts_of_m2m100(tokenizer: Any) -> _Parts:
    """Its own class has a fixed list of languages. NLLB's reads the same ids, and takes more."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
    from tokenizers import Regex, normalizers

    model = ModelProto.FromString(tokenizer.sp_model.serialized_model_proto())
    vocabulary = tokenizer.get_vocab() | tokenizer.lang_token_to_id
    pieces = sorted((x for x in model.pieces if x.piece in vocabulary), key=lambda x: -x.score)
    halves = ((x.piece[:n], x.piece[n:]) for x in pieces for n in range(1, len(x.piece)))
    merges = [pair for pair in halves if all(half in vocabulary for half in pair)]
    steps = [normalizers.Replace(Regex(" {2,}"), " ")]
    if characters := model.normalizer_spec.precompiled_charsmap:
        steps.insert(0, normalizers.Precompiled(characters))  # type: ignore[arg-type]
    return _Parts(vocabulary, merges, normalizers.Sequence(steps), list(tokenizer.lang_token_to_id))


def _learned(parts: _Parts, lines: Iterable[str], most: int) -> tuple[list[str], Merges]:
    """The characters that it lacks and up to `most` pieces of them; and those pieces' merges."""
    from tokenizers import Tokenizer, models, trainers

    if parts.normalizer:
        lines = map(parts.normalizer.normalize_str, lines)
    words = Counter(word for line in islice(lines, MOST_LINES) for word in line.split())
    if not (lacking := sorted({x for word in words for x in word} - parts.vocabulary.keys())):
        return [], []
    run = re.compile(f"{WORD_START}?[{re.escape(''.join(lacking))}]+")
    runs = (run.findall(WORD_START + word) * count for word, count in words.items())
    trainer = trainers.BpeTrainer(
        vocab_size=len(lacking) + 1 + most,
        min_frequency=LEAST_PIECE_COUNT,
        initial_alphabet=[WORD_START],
        show_progress=False,
    )
    learner = Tokenizer(models.BPE())
    learner.train_from_iterator(chain.from_iterable(runs), trainer)
    merges = [(left, right) for left, right in json.loads(learner.to_str())["model"]["merges"]]
    return [*lacking, *map("".join, merges)], merges


def _tag_for(language: str, neighbour: str) -> str:
    """In the form of the neighbour's."""
    if neighbour.startswith("__"):
        return f"__{language}__"
    script = script_of(language) or neighbour.partition("_")[2]
    return f"{re.split('[-_]', language)[0].lower()}_{script}"


def with_language(
    tokenizer: Any, name: str, language: str, asked: NewLanguage, lines: Iterable[str]
) -> tuple[Any, str, dict[int, int]]:
    """The new tokenizer, the language's tag, and for each new id the one that its row starts as."""
    transformers = library()
    if isinstance(tokenizer, transformers.NllbTokenizer):
        parts = _parts_of_nllb(tokenizer)
    elif isinstance(tokenizer, transformers.M2M100Tokenizer):
        parts = _parts_of_m2m100(tokenizer)
    else:
        raise UserError(f"{name} cannot be given a new language. Only NLLB and M2M-100 can.")
    if not (neighbour := nearest_code(asked.like, parts.tags)):
        hint = suggestion(asked.like, [tag.strip("_") for tag in parts.tags])
        raise UserError(f"{name} has no language {asked.like}. {hint}")
    tag = _tag_for(language, neighbour)
    if known := nearest_code(tag.strip("_"), parts.tags):
        raise UserError(f"{name} has {language} already, as {known}. Remove `like`.")
    pieces, merges = _learned(parts, lines, asked.pieces)
    new = list(dict.fromkeys(x for x in (tag, *pieces) if x not in parts.vocabulary))
    ids = {piece: index for index, piece in enumerate(new, max(parts.vocabulary.values()) + 1)}
    extended = transformers.NllbTokenizer(
        vocab=parts.vocabulary | ids,
        merges=parts.merges + merges,
        mask_token=tokenizer.mask_token,
        src_lang=tag,
        extra_special_tokens=[*parts.tags, tag],
        legacy_behaviour=getattr(tokenizer, "legacy_behaviour", False),
    )
    extended.backend_tokenizer.normalizer = parts.normalizer
    starts = dict.fromkeys(ids.values(), tokenizer.unk_token_id)
    return extended, tag, starts | {ids[tag]: parts.vocabulary[neighbour]}
