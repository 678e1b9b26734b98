"""Check another system's translations against a test set, and write them in its case."""

from minrisk.data.binary import read_sources
from minrisk.data.lines import align, read_lines
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.jobs.evaluation import ImportOutsideRequest
from minrisk.metrics.eval_set import text_settings
from minrisk.steps.runner import run_step
from minrisk.storage import write_lines


def import_outside(request: ImportOutsideRequest) -> None:
    text = for_raw_text(text_settings(request.subwords))
    numbers = map(str, range(len(read_sources(request.test))))
    names = (request.translations, f"its test set ({request.test})")
    lines = (line for line, _ in align(read_lines(request.translations), numbers, names))
    write_lines(request.output, map(Tokenizer(text, text.target).reference, lines))


if __name__ == "__main__":
    run_step(import_outside, ImportOutsideRequest, __doc__)
