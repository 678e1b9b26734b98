"""Write the codec with which a dataset fine-tunes a model that was trained on other text."""

from argparse import Namespace
from pathlib import Path

from minrisk.config.base import Settings, parse
from minrisk.config.datasets import Text
from minrisk.config.starts import Prompt
from minrisk.data.borrowing import borrow_codec
from minrisk.data.codec import MANIFEST, Codec
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import staged_folder


class Request(Settings):
    text: Text
    name: str | None = None
    prompt: Prompt | None = None


def borrow_subwords(arguments: Namespace) -> None:
    request, lender = parse(Request, arguments.settings, "settings"), arguments.lender
    with staged_folder(arguments.output, MANIFEST) as folder:
        borrow_codec(lender, request.name or str(lender), request.text, request.prompt, folder)
    if frame := Codec(arguments.output).frame:
        log.info("prompt %r; language tokens: %s", frame.prompt, frame.language_tokens or "none")


if __name__ == "__main__":
    parser = step_parser(__doc__, "{text: {source: en, target: de}, prompt: ...}")
    parser.add_argument(
        "--lender", type=Path, required=True, help="a codec, model folder or transformers folder"
    )
    run_step(borrow_subwords, parser)
