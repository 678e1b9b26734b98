"""Between words and pieces: sentencepiece, subword-nmt, or whole words."""

import io
import logging
import re
from collections import Counter
from contextlib import redirect_stderr
from pathlib import Path

import sentencepiece
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from minrisk.config.datasets import Subwords
from minrisk.data.lines import STAND_IN
from minrisk.errors import UserError

log = logging.getLogger(__name__)


class Segmenter:
    """Whole words, and the interface of the other two. `join` undoes `split`."""

    def __init__(self, path: Path) -> None:
        pass

    @staticmethod
    def learn(words: Counter[str], settings: Subwords, path: Path, threads: int) -> None:
        pass

    def split(self, words: str) -> list[str]:
        return words.split()

    def inventory(self) -> list[str]:
        """The pieces that the model itself lists, seen in the training text or not."""
        return []

    @staticmethod
    def join(pieces: list[str]) -> str:
        return " ".join(pieces)


class SentencePiece(Segmenter):
    MARKER = "\u2581"
    # sentencepiece keeps these for itself: it drops training lines that hold the second.
    _HIDE = str.maketrans({MARKER: STAND_IN, "\u2585": "\x01"})
    _SHOW = str.maketrans({MARKER: " ", STAND_IN: MARKER, "\x01": "\u2585"})

    def __init__(self, path: Path) -> None:
        self.model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())

    @staticmethod
    def learn(words: Counter[str], settings: Subwords, path: Path, threads: int) -> None:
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
                    num_threads=threads,
                    minloglevel=2,
                )
        except (RuntimeError, ValueError) as error:
            if needed := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
                size = int(needed[1]) + settings.size
                log.warning("the text has %s characters, so subwords.size is %d", needed[1], size)
                larger = settings.model_copy(update={"size": size})
                return SentencePiece.learn(words, larger, path, threads)
            raise UserError(f"sentencepiece could not learn from this text: {error}") from None

    def split(self, words: str) -> list[str]:
        pieces: list[str] = self.model.encode(words.translate(self._HIDE), out_type=str)
        return pieces

    def inventory(self) -> list[str]:
        return [self.model.id_to_piece(index) for index in range(1, self.model.get_piece_size())]

    @staticmethod
    def join(pieces: list[str]) -> str:
        return " ".join("".join(pieces).translate(SentencePiece._SHOW).split())


class SubwordNmt(Segmenter):
    MARKER = "@@"
    _AT_WORD_END = re.compile(r"(?<=@)@(?!\S)")

    def __init__(self, path: Path) -> None:
        codes = path.read_text(encoding="utf-8")
        self.model = BPE(io.StringIO(codes), merges=codes.count("\n") - 1)

    @staticmethod
    def learn(words: Counter[str], settings: Subwords, path: Path, threads: int) -> None:
        counts = {SubwordNmt._AT_WORD_END.sub(STAND_IN, word): n for word, n in words.items()}
        with path.open("w", encoding="utf-8") as file, redirect_stderr(io.StringIO()):
            if any(len(word) > 1 for word in counts):
                listing = [f"{word} {count}" for word, count in counts.items()]
                learn_bpe(listing, file, settings.size, is_dict=True)
            else:
                file.write("#version: 0.2\n")

    def split(self, words: str) -> list[str]:
        hidden = self._AT_WORD_END.sub(STAND_IN, words)
        pieces: list[str] = self.model.segment_tokens(hidden.split())
        return pieces

    @staticmethod
    def join(pieces: list[str]) -> str:
        marker = SubwordNmt.MARKER
        parts = (piece[:-2] if piece.endswith(marker) else f"{piece} " for piece in pieces)
        return "".join(parts).replace(STAND_IN, "@").strip()


SEGMENTERS: dict[str, type[Segmenter]] = {
    "sentencepiece": SentencePiece,
    "subword-nmt": SubwordNmt,
    "words": Segmenter,
}
