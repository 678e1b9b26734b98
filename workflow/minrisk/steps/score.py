"""Score a test set's translations with sacreBLEU, into a JSON file."""

from argparse import Namespace
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.runs import Paper
from minrisk.data.binary import MANIFEST, read_references
from minrisk.data.codec import Codec
from minrisk.data.lines import align, read_own_lines
from minrisk.metrics import corpus
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import read_json, sha256, write_json


def _read(hypotheses: Path, references: Path) -> list[list[str]]:
    files = (hypotheses, references)
    pairs = align(read_own_lines(hypotheses), read_own_lines(references), files)
    return [list(side) for side in zip(*pairs, strict=True)]


def score(arguments: Namespace) -> None:
    codec, references = Codec(arguments.subwords), arguments.test / "reference.txt"
    if read_json(arguments.test / MANIFEST).get("source_only"):
        write_json(arguments.output, {})
        log.info("the test set has no references, so no BLEU or chrF")
        return
    text = _read(arguments.translations, references)
    tokenize = corpus.bleu_tokenizer(codec.text.target)
    scores = corpus.score(text[0], read_references(arguments.test), tokenize)
    if arguments.settings:
        scale = parse(Paper, arguments.settings, "settings").scale
        pieces = _read(
            *(path.with_suffix(".pieces") for path in (arguments.translations, references))
        )
        if codec.frame and scale == "words":  # a pretrained model's words are plain text
            scale = "spaces"
        scores["paper_bleu"] = corpus.paper_bleu(scale, text, pieces, codec.subwords.kind)
    write_json(arguments.output, {**scores, "reference_sha256": sha256(references)})
    log.info("BLEU %.2f, chrF %.2f", scores["bleu"], scores["chrf"])


if __name__ == "__main__":
    parser = step_parser(__doc__, "a run's `paper`")
    parser.add_argument("--translations", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True, help="the binarised split")
    parser.add_argument("--subwords", type=Path, required=True)
    run_step(score, parser)
