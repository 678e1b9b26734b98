"""Gives a dataset the codec of the model that it will fine-tune."""

from pathlib import Path

from minrisk.config.datasets import Text
from minrisk.config.languages import base_language
from minrisk.config.starts import Prompt
from minrisk.data.codec import MANIFEST, TOKENIZER, Codec
from minrisk.data.defaults import LATEST
from minrisk.data.pretrained.library import load_tokenizer
from minrisk.data.pretrained.prompts import Framing
from minrisk.errors import UserError
from minrisk.storage import stamp, write_json


def _direction(text: Text) -> str:
    return f"{base_language(text.source)} to {base_language(text.target)}"


def borrow_codec(lender: Path, name: str, text: Text, prompt: Prompt | None, folder: Path) -> None:
    """`lender` is a codec, a model folder or a transformers folder. Messages call it `name`."""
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
    tokenizer = load_tokenizer(codec.folder / TOKENIZER if codec else lender, name)
    kept = text.model_dump(include={"source", "target", "lowercase"})
    raw = Text.model_validate(kept | {"tokenizer": "none"})
    frame = Framing(lender, tokenizer, raw, name).frame(prompt)
    tokenizer.save_pretrained(folder / TOKENIZER)
    manifest = {"text": raw.model_dump(), "defaults": LATEST, "frame": frame.model_dump()}
    write_json(folder / MANIFEST, stamp("codec") | manifest | {"lender": name})
