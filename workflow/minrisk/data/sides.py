"""One language of a codec: its words to ids, and back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from minrisk.data.special_ids import END, UNKNOWN
from minrisk.data.subwords import Segmenter
from minrisk.data.tokenizers import Tokenizer

RESERVED = 2  # END and UNKNOWN. They have no spelling, so no text can pose as them.


class Side(ABC):
    """Words are a line as `tokenizer` leaves it, which by default is the line itself."""

    tokenizer: Tokenizer

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def encode(self, words: str) -> list[int]:
        """The ids of a sentence, and the end token."""

    @abstractmethod
    def words(self, ids: Iterable[int]) -> str: ...

    @abstractmethod
    def pieces(self, ids: Iterable[int]) -> list[str]:
        """The spelling of each id but the end token."""

    @abstractmethod
    def split(self, words: str) -> list[str]:
        """A sentence's pieces."""

    @abstractmethod
    def join(self, pieces: list[str]) -> str:
        """Undoes `split`."""

    def text(self, ids: Iterable[int]) -> str:
        return self.tokenizer.detokenize(self.words(ids))


class LearnedSide(Side):
    """With subwords and a vocabulary that minrisk learned."""

    def __init__(self, tokenizer: Tokenizer, segmenter: Segmenter, pieces: list[str]) -> None:
        self.tokenizer = tokenizer
        self.segmenter = segmenter
        self._ids = {piece: index for index, piece in enumerate(pieces, RESERVED)}
        self._pieces = ["", "<unk>", *pieces]

    def __len__(self) -> int:
        return len(self._pieces)

    def encode(self, words: str) -> list[int]:
        return [*(self._ids.get(piece, UNKNOWN) for piece in self.split(words)), END]

    def words(self, ids: Iterable[int]) -> str:
        return self.join(self.pieces(ids))

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._pieces[index] for index in ids if index != END]

    def split(self, words: str) -> list[str]:
        return self.segmenter.split(words)

    def join(self, pieces: list[str]) -> str:
        return self.segmenter.join(pieces)
