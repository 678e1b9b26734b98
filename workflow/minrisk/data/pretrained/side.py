"""One language of a codec whose subwords are a pretrained model's."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from minrisk.data.lines import normalize
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.lost_letters import GAP, LostLetters
from minrisk.data.sides import Side
from minrisk.data.tokenizers import Tokenizer


class PretrainedSide(Side):
    def __init__(
        self, tokenizer: Tokenizer, subwords: Callable[[], Any], frame: Frame, is_target: bool
    ) -> None:
        """`subwords` gives the transformers tokenizer, which is slow to load."""
        self.tokenizer, self._subwords, self._frame = tokenizer, subwords, frame
        self._argument = "text_target" if is_target else "text"
        self._lead = " " * (frame.space_before_target if is_target else frame.space_before)
        self._is_continuing = ("target" if is_target else "source") in frame.continuing
        self._controls = frozenset(frame.controls)

    def __len__(self) -> int:
        return self._frame.tokenizer_size

    def _ids(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": True}
        return self._subwords()(**{self._argument: text}, **options)["input_ids"]

    @cached_property
    def _line_break_length(self) -> int:
        return len(self._ids("\n"))

    def encode(self, words: str) -> list[int]:
        if not words:
            return self._frame.ends[:1]
        if self._is_continuing:
            ids = self._ids("\n" + words)[self._line_break_length :]
        else:
            ids = self._ids(self._lead + words)
        return [x for index in ids for x in self._as_text(index)] + self._frame.ends[:1]

    def _as_text(self, index: int) -> list[int]:
        """Some vocabularies also list `</s>` and its like as ordinary pieces. It is spelled out."""
        if index not in self._controls:
            return [index]
        subwords = self._subwords()
        spelled = subwords.convert_tokens_to_ids(list(subwords.convert_ids_to_tokens(index)))
        return [x for x in spelled if x is not None and x not in self._controls]

    def _spellable(self, ids: Iterable[int]) -> list[int]:
        """A model's output layer may have more rows than its tokenizer has pieces."""
        return [int(x) for x in ids if x < len(self) and x not in self._frame.ends]

    @cached_property
    def _own_pieces(self) -> dict[int, str]:
        """The source's, in a Marian model with two vocabularies. It decodes only the target's."""
        subwords = self._subwords()
        if self._argument != "text" or not getattr(subwords, "separate_vocabs", False):
            return {}
        special = set(subwords.all_special_tokens)
        return {index: x for x, index in subwords.get_src_vocab().items() if x not in special}

    def words(self, ids: Iterable[int]) -> str:
        if self._own_pieces:
            line = "".join(self._own_pieces.get(x, "") for x in ids).replace("\u2581", " ")
        else:
            line = self._subwords().decode(
                self._spellable(ids), skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        return self.tokenizer.tokenize(normalize(line))  # one line, lowercased if the dataset is

    @cached_property
    def _lost_letters(self) -> LostLetters:
        return LostLetters(self.tokenizer.language, lambda x: self._frame.unknown in self.encode(x))

    def text(self, ids: Iterable[int]) -> str:
        """An unknown piece becomes the letter that it stands for, or else stays as a `GAP`."""
        ids, unknown = self._spellable(ids), self._frame.unknown
        if unknown not in ids or self._own_pieces:
            return super().text(ids)
        special = set(self._subwords().all_special_ids) - {unknown}
        ids = [x for x in ids if x not in special]
        pieces = zip(ids, self._subwords().convert_ids_to_tokens(ids), strict=True)
        line = self._lost_letters.filled(self.join([GAP if x == unknown else y for x, y in pieces]))
        return self.tokenizer.detokenize(self.tokenizer.tokenize(line))

    def pieces(self, ids: Iterable[int]) -> list[str]:
        pieces = self._subwords().convert_ids_to_tokens(self._spellable(ids))
        return ["\u2581".join(piece.split()) or "\u2581" for piece in pieces]

    def split(self, words: str) -> list[str]:
        return self.pieces(self.encode(words))

    def join(self, pieces: list[str]) -> str:
        return normalize(self._subwords().convert_tokens_to_string(pieces))
