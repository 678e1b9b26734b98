"""Turn one tokenised split into memory-mapped ids."""

from argparse import Namespace
from pathlib import Path

from minrisk.data import binary
from minrisk.data.codec import Codec
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import staged_folder


def binarize(arguments: Namespace) -> None:
    codec = Codec(arguments.subwords)
    with staged_folder(arguments.output, binary.MANIFEST) as folder:
        binary.binarize(arguments.tokenized, codec, folder, arguments.threads)
    split = binary.BinarySplit(arguments.output, codec)
    for side in split.sides:
        counts = split.manifest[side]
        log.info("%s: %d tokens, %d unknown", side, counts["tokens"], counts["unknown"])


if __name__ == "__main__":
    parser = step_parser(__doc__, None)
    parser.add_argument("--tokenized", type=Path, required=True)
    parser.add_argument("--subwords", type=Path, required=True)
    run_step(binarize, parser)
