"""What `score` and `compare` share: reading hypotheses beside their references and source."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.config.metrics import Metric, parse_metric
from minrisk.data.lines import align, read_lines
from minrisk.errors import UserError
from minrisk.metrics import corpus
from minrisk.metrics.eval_set import EvalSet, unspaced_language
from minrisk.steps.command import log


def add_scoring_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ref", type=Path, action="append", default=[], help="once for each reference"
    )
    parser.add_argument("--source", type=Path, help="for the metrics that read it")
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        help="bleu, chrf, chrf++, ter, length, a reward or module:function; once for each",
    )
    parser.add_argument(
        "--tokenize",
        help="a sacreBLEU tokenizer (default: 13a, or the script's own for one without spaces)",
    )
    parser.add_argument(
        "--pieces",
        choices=("subword-nmt", "sentencepiece"),
        help="join the hypotheses' pieces first",
    )
    parser.add_argument("--json", action="store_true")


def named_metrics(arguments: Namespace) -> list[Metric]:
    if not arguments.ref and not arguments.metric:
        raise UserError("name a reference with --ref, or a --metric that needs none.")
    return list(dict.fromkeys(parse_metric(name, "--metric") for name in arguments.metric))


def _read_together(paths: list[Path]) -> list[list[str]]:
    """The files' lines, equally many. They may differ only in blank lines at their ends."""
    files = [list(read_lines(path)) for path in paths]
    shortest = min(range(len(files)), key=lambda place: len(files[place]))
    for place in range(len(files)):
        first, second = sorted((place, shortest))
        list(align(files[first], files[second], (paths[first], paths[second])))
    if not files[shortest]:
        raise UserError(f"{' and '.join(map(str, dict.fromkeys(paths)))} are empty.")
    return [lines[: len(files[shortest])] for lines in files]


def read_outputs(paths: list[Path], arguments: Namespace) -> tuple[list[list[str]], EvalSet]:
    """Each file's translations, and the text that they are judged against."""
    files = _read_together([*paths, *arguments.ref, *filter(None, [arguments.source])])
    sources = files.pop() if arguments.source else None
    outputs, references = files[: len(paths)], files[len(paths) :]
    if arguments.pieces:
        outputs = [corpus.join_pieces(lines, arguments.pieces) for lines in outputs]
    language = unspaced_language((references or outputs)[0])
    text = EvalSet(language or "und", sources, references, arguments.tokenize)
    corpus.check_tokenizer(text.bleu_tokenizer)
    if language and references and not arguments.tokenize:
        log.info("this script has no spaces, so BLEU uses --tokenize %s", text.bleu_tokenizer)
    return outputs, text
