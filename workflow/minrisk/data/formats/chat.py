"""BConTrasT's dialogues, in JSON. The agent writes in English, and the customer in German."""

from collections.abc import Iterator
from pathlib import Path

from minrisk.config.corpora import Corpus
from minrisk.config.languages import base_language
from minrisk.data.lines import Pair, normalize
from minrisk.errors import UserError
from minrisk.storage import read_json

_LANGUAGE_OF = {"agent": "en", "customer": "de"}


def _pair(turn: dict[str, str], source: str) -> Pair:
    written, translated = normalize(turn["source"]), normalize(turn["target"])
    spoke_source = _LANGUAGE_OF[turn["speaker"]] == source
    return (written, translated) if spoke_source else (translated, written)


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    if set(map(base_language, languages)) != set(_LANGUAGE_OF.values()):
        raise UserError(f"{files[0]}: the format chat holds only en and de.")
    for path in files:
        try:
            turns = [turn for dialogue in read_json(path).values() for turn in dialogue]
            yield from (_pair(turn, base_language(languages[0])) for turn in turns)
        except (AttributeError, KeyError, TypeError):
            raise UserError(f"{path} is not laid out as BConTrasT's dialogues are.") from None
