"""Check another system's translations against a test set, and write them in its case."""

from argparse import Namespace
from pathlib import Path

from minrisk.data.binary import read_sources
from minrisk.data.lines import align, read_lines
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.metrics.eval_set import text_settings
from minrisk.steps.command import run_step, step_parser
from minrisk.storage import write_lines


def import_outside(arguments: Namespace) -> None:
    text = for_raw_text(text_settings(arguments.subwords))
    numbers = map(str, range(len(read_sources(arguments.test))))
    names = (arguments.translations, f"its test set ({arguments.test})")
    lines = (line for line, _ in align(read_lines(arguments.translations), numbers, names))
    write_lines(arguments.output, map(Tokenizer(text, text.target).reference, lines))


if __name__ == "__main__":
    parser = step_parser(__doc__, None)
    parser.add_argument("--translations", type=Path, required=True, help="as plain text")
    parser.add_argument("--test", type=Path, required=True, help="the binarised split")
    parser.add_argument("--subwords", type=Path, required=True)
    run_step(import_outside, parser)
