"""`minrisk translate`: raw text in, raw text out, line for line."""

import io
import json
import logging
import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.data.lines import decode_lines
from minrisk.metrics.failures import failure
from minrisk.shipping.translator import Translator

log = logging.getLogger(__name__)

_LINE_BREAK = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models", type=Path, nargs="+", metavar="MODEL_DIR", help="several are an ensemble"
    )
    parser.add_argument("--beam", type=int, help="1 is greedy search; default: the run's")
    parser.add_argument("--alpha", type=float, help="the length penalty; default: the run's")
    parser.add_argument(
        "--nbest", type=int, metavar="N", help="N scored translations a line, as JSON lines"
    )
    parser.add_argument(
        "--style", type=int, metavar="N", help="a label, from 0, of a model trained on `diversity`"
    )
    parser.add_argument("--batch-tokens", type=int, help="source tokens in a batch")


def _lines(content: bytes) -> list[str]:
    """With their spaces, but nothing that another program could take for a line's end."""
    count = sum(1 for _ in decode_lines(io.BytesIO(content), "standard input"))
    lines = content.decode("utf-8-sig").split("\n")[:count]
    return [_LINE_BREAK.sub(" ", line.rstrip("\r")) for line in lines]


def _name_failures(sources: list[str], translations: list[str], languages: tuple[str, str]) -> None:
    for number, pair in enumerate(zip(sources, translations, strict=True), 1):
        if what := failure(*pair, languages):
            log.warning("line %d: the translation %s", number, what)


def main(arguments: Namespace) -> None:
    translator = Translator(*arguments.models)
    sources = _lines(sys.stdin.buffer.read())
    names = ("beam", "batch_tokens", "alpha", "style")
    options = {name: getattr(arguments, name) for name in names}
    if arguments.nbest is None:
        lines = best = translator.translate(sources, **options)
    else:
        lists = translator.n_best(sources, arguments.nbest, **options)
        best = [found[0].text for found in lists]
        records = (
            {"source": source, "translations": [each._asdict() for each in found]}
            for source, found in zip(sources, lists, strict=True)
        )
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
    sys.stdout.flush()
    _name_failures(sources, best, translator.languages)
