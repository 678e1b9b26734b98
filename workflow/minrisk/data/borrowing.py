"""Gives a dataset the codec of the model that it will fine-tune."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from minrisk.config.datasets import Text
from minrisk.config.languages import base_language
from minrisk.config.starts import LanguageTokens, Prompt, new_languages
from minrisk.data.binary import raw_name
from minrisk.data.codec import MANIFEST, SIDES, TOKENIZER, Codec
from minrisk.data.defaults import LATEST
from minrisk.data.lines import read_own_lines
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.library import load_tokenizer
from minrisk.data.pretrained.new_language import with_language
from minrisk.data.pretrained.prompts import Framing
from minrisk.data.tokenizers import Tokenizer
from minrisk.errors import UserError
from minrisk.storage import read_json, stamp, write_json


def _direction(text: Text) -> str:
    return f"{base_language(text.source)} to {base_language(text.target)}"


def _lines_in(language: str, split: Path | None) -> Iterator[str]:
    codes = read_json(split / "counts.json")["text"] if split else {}
    sides = (x for x in SIDES if base_language(codes.get(x, "")) == base_language(language))
    file = next((split / raw_name(side) for side in sides if split), None)
    if not file or not file.exists():
        raise UserError(f"a new language needs training text, and there is none in {language}.")
    return read_own_lines(file)


def _frame_of(
    lender: Path, name: str, text: Text, prompt: Prompt | None, training_text: Path | None
) -> tuple[Any, Frame]:
    """The tokenizer, with any new language in it, and its frame."""
    own = lender / "codec" / TOKENIZER
    tokenizer, new_rows = load_tokenizer(own if own.exists() else lender, name), dict[int, int]()
    for side, asked in new_languages(prompt).items():
        language = getattr(text, side)
        lines = map(Tokenizer(text, language).tokenize, _lines_in(language, training_text))
        tokenizer, tag, rows = with_language(tokenizer, name, language, asked, lines)
        assert isinstance(prompt, LanguageTokens)
        prompt, new_rows = prompt.model_copy(update={side: tag}), new_rows | rows
    frame = Framing(lender, tokenizer, text, name).frame(prompt)
    return tokenizer, frame.model_copy(update={"new_rows": new_rows})


def borrow_codec(
    lender: Path,
    name: str,
    text: Text,
    prompt: Prompt | None,
    folder: Path,
    training_text: Path | None = None,
) -> None:
    """`lender` is a codec, a model folder or a transformers folder. Messages call it `name`.

    A new language learns its pieces from `training_text`, a tokenised split with its raw lines.
    """
    stored = next((x for x in (lender, lender / "codec") if (x / MANIFEST).exists()), None)
    codec = Codec(stored) if stored else None
    if codec and prompt is None and _direction(codec.text) == _direction(text):
        return codec.copy_to(folder)
    if codec and not codec.frame:
        if prompt is not None:
            raise UserError(f"{name} was trained by minrisk from scratch, and takes no `prompt`.")
        raise UserError(
            f"{name} translates {_direction(codec.text)}, and this dataset is {_direction(text)}."
        )
    kept = text.model_dump(include={"source", "target", "lowercase"})
    raw = Text.model_validate(kept | {"tokenizer": "none"})
    tokenizer, frame = _frame_of(lender, name, raw, prompt, training_text)
    tokenizer.save_pretrained(folder / TOKENIZER)
    entry = frame.model_dump(exclude_defaults=True)
    version = 2 if all(Frame.model_fields[key].is_required() for key in entry) else 3
    manifest = {"text": raw.model_dump(), "defaults": LATEST, "frame": entry, "lender": name}
    write_json(folder / MANIFEST, stamp("codec", version) | manifest)
