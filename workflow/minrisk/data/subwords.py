"""Between words and pieces: sentencepiece, subword-nmt, or whole words."""

import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import redirect_stderr
from itertools import groupby
from pathlib import Path

import regex
import sentencepiece
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from minrisk.config.datasets import Subwords
from minrisk.data.lines import JOINER, STAND_IN, normalize
from minrisk.errors import UserError

log = logging.getLogger(__name__)


# A punctuation mark or symbol, with the combining marks and joiners that belong to it.
_SIGN = regex.compile(r"[\p{P}\p{S}][\p{M}\u200d]*")
_JOINT = re.compile(f" ?{JOINER} ?")


def _split_punctuation(text: str) -> str:
    """Sets each sign apart, with a joiner on each side where it touched something."""

    def apart(sign: regex.Match[str]) -> str:
        start, end = sign.span()
        before, after = text[max(start - 1, 0) : start].strip(), text[end : end + 1].strip()
        joined_after = after and not _SIGN.match(after)  # else the next sign holds the joiner
        return f" {JOINER * bool(before)}{sign[0]}{JOINER * bool(joined_after)} "

    return _SIGN.sub(apart, text)


def _decode_bytes(pieces: list[str], byte_of: dict[str, int]) -> Iterator[tuple[str, bool]]:
    """Each piece, or the text of each run of byte pieces, and whether it is such a run.

    A model may write any bytes. Those that are no character, or are a control one, are left out.
    """
    for are_bytes, run in groupby(pieces, byte_of.__contains__):
        if are_bytes:
            text = bytes(map(byte_of.__getitem__, run)).decode(errors="ignore")
            yield "".join(x for x in text if x.isspace() or x == JOINER or normalize(x)), True
        else:
            yield from ((piece, False) for piece in run)


class Segmenter:
    """Whole words, and the interface of the other two. `join` undoes `split`."""

    BYTES: dict[str, int] = {}  # the pieces that spell a character which training never saw

    def __init__(
        self, path: Path, split_punctuation: bool = False, known: Collection[str] | None = None
    ) -> None:
        """With `known`, every piece that is not among those is spelled with some that are."""
        self._splits_punctuation, self._known = split_punctuation, known
        self._open(path)

    def _open(self, path: Path) -> None:
        pass

    @staticmethod
    def learn(words: Counter[str], settings: Subwords, path: Path) -> None:
        pass

    def split(self, words: str) -> list[str]:
        pieces = self._split(_split_punctuation(words) if self._splits_punctuation else words)
        if self._known is None:
            return pieces
        known = self._known
        return [x for piece in pieces for x in ([piece] if piece in known else self._spell(piece))]

    def _split(self, words: str) -> list[str]:
        return words.split()

    def _spell(self, piece: str) -> list[str]:
        return [piece]

    def _spell_text(self, text: str, marker: str) -> list[str]:
        """With the longest known pieces, written with `marker`, and with bytes for the rest."""
        pieces, byte_pieces = [], list(self.BYTES)
        while text:
            sizes = range(len(text), 0, -1)
            size = next((n for n in sizes if text[:n] + marker in (self._known or ())), 0)
            if size:
                pieces.append(text[:size] + marker)
            else:
                pieces += [byte_pieces[byte] for byte in self._shown(text[0]).encode()]
            text = text[size or 1 :]
        return pieces

    @staticmethod
    def _shown(text: str) -> str:
        """Text in pieces, with the markers and their stand-ins turned back."""
        return text

    def inventory(self) -> list[str]:
        """The pieces that the model itself lists, seen in the training text or not."""
        return []

    @classmethod
    def _join(cls, pieces: list[str]) -> str:
        return " ".join(pieces)

    @classmethod
    def join(cls, pieces: list[str]) -> str:
        return _JOINT.sub("", " ".join(cls._join(pieces).split()))


class SentencePiece(Segmenter):
    MARKER = "\u2581"
    BYTES = {f"<0x{byte:02X}>": byte for byte in range(256)}
    # sentencepiece keeps these for itself: it drops training lines that hold the second.
    _HIDE = str.maketrans({MARKER: STAND_IN, "\u2585": "\x01"})
    _SHOW = str.maketrans({MARKER: " ", STAND_IN: MARKER, "\x01": "\u2585"})

    def _open(self, path: Path) -> None:
        self.model = sentencepiece.SentencePieceProcessor()
        self.model.load_from_serialized_proto(path.read_bytes())

    @staticmethod
    def learn(words: Counter[str], settings: Subwords, path: Path) -> None:
        counts = (f"{word.translate(SentencePiece._HIDE)}\t{n}" for word, n in words.items())
        try:
            with path.open("wb") as file:
                sentencepiece.SentencePieceTrainer.train(
                    sentence_iterator=counts,
                    input_format="tsv",
                    model_writer=file,
                    model_type=settings.algorithm,
                    vocab_size=settings.size,
                    hard_vocab_limit=False,
                    character_coverage=settings.character_coverage,
                    normalization_rule_name="nmt_nfkc" if settings.nfkc else "identity",
                    max_sentence_length=1 << 15,
                    unk_piece="\x02",  # no text holds it, so a user's "<unk>" is learned as text
                    bos_id=-1,
                    eos_id=-1,
                    num_threads=8,  # the model depends on it, so no machine sets it
                    minloglevel=2,
                )
        except (RuntimeError, ValueError) as error:
            if needed := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
                size = int(needed[1]) + settings.size
                log.warning("the text has %s characters, so subwords.size is %d", needed[1], size)
                larger = settings.model_copy(update={"size": size})
                return SentencePiece.learn(words, larger, path)
            raise UserError(f"sentencepiece could not learn from this text: {error}") from None

    def _split(self, words: str) -> list[str]:
        pieces: list[str] = self.model.encode(words.translate(self._HIDE), out_type=str)
        return pieces

    def inventory(self) -> list[str]:
        return [self.model.id_to_piece(index) for index in range(1, self.model.get_piece_size())]

    def _spell(self, piece: str) -> list[str]:
        return self._spell_text(piece, "")

    @staticmethod
    def _shown(text: str) -> str:
        return text.translate(SentencePiece._SHOW)

    @classmethod
    def _join(cls, pieces: list[str]) -> str:
        parts = _decode_bytes(pieces, cls.BYTES)
        return "".join(text if decoded else cls._shown(text) for text, decoded in parts)


class SubwordNmt(Segmenter):
    MARKER = "@@"
    # Text such as <0x41> can be one of its pieces, so these hold a character that no text does.
    BYTES = {f"<{STAND_IN}{byte:02X}>@@": byte for byte in range(256)}
    _AT_WORD_END = re.compile(r"(?<=@)@(?!\S)")

    def _open(self, path: Path) -> None:
        codes = path.read_text(encoding="utf-8")
        if not re.fullmatch(r"#version: .*\n(\S+ \S+\n)*", codes):  # the library would exit
            raise ValueError("not a list of merges")
        self.model = BPE(io.StringIO(codes), merges=codes.count("\n") - 1)

    @staticmethod
    def learn(words: Counter[str], settings: Subwords, path: Path) -> None:
        counts = {SubwordNmt._AT_WORD_END.sub(STAND_IN, word): n for word, n in words.items()}
        with path.open("w", encoding="utf-8") as file, redirect_stderr(io.StringIO()):
            if any(len(word) > 1 for word in counts):
                listing = [f"{word} {count}" for word, count in counts.items()]
                learn_bpe(listing, file, settings.size, is_dict=True)
            else:
                file.write("#version: 0.2\n")

    def _split(self, words: str) -> list[str]:
        hidden = self._AT_WORD_END.sub(STAND_IN, words)
        pieces: list[str] = self.model.segment_tokens(hidden.split())
        return pieces

    def _spell(self, piece: str) -> list[str]:
        if piece.endswith(self.MARKER):
            return self._spell_text(piece[:-2], self.MARKER)
        ends = (piece[n:] for n in range(1, len(piece)))
        if end := next((x for x in ends if x in (self._known or ())), None):
            return [*self._spell_text(piece[: -len(end)], self.MARKER), end]
        return self._spell_text(f"{piece} ", self.MARKER)

    @staticmethod
    def _shown(text: str) -> str:
        return text.replace(STAND_IN, "@")

    @classmethod
    def _join(cls, pieces: list[str]) -> str:
        return "".join(
            x if decoded else cls._shown(x[:-2] if x.endswith(cls.MARKER) else f"{x} ")
            for x, decoded in _decode_bytes(pieces, cls.BYTES)
        )


SEGMENTERS: dict[str, type[Segmenter]] = {
    "sentencepiece": SentencePiece,
    "subword-nmt": SubwordNmt,
    "words": Segmenter,
}


def learn_segmenter(words: Counter[str], settings: Subwords, path: Path) -> None:
    if settings.split_punctuation:
        whole, words = words, Counter()
        for word, count in whole.items():
            for part in _split_punctuation(word).split():
                words[part] += count
    SEGMENTERS[settings.kind].learn(words, settings, path)


def open_segmenter(path: Path, settings: Subwords, pieces: list[str] | None = None) -> Segmenter:
    """`pieces` is the vocabulary, once there is one."""
    kind = SEGMENTERS[settings.kind]
    known = set(pieces) - kind.BYTES.keys() if pieces and settings.byte_fallback else None
    try:
        return kind(path, bool(settings.split_punctuation), known)
    except (RuntimeError, ValueError):
        raise UserError(f"{path} is damaged: it is not a whole {settings.kind} model.") from None
