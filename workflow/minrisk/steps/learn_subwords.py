"""Learn the subword models and vocabularies from the tokenised training text."""

from argparse import Namespace
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.datasets import Dataset
from minrisk.data.codec import MANIFEST, Codec, learn_codec
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import staged_folder


def learn_subwords(arguments: Namespace) -> None:
    dataset = parse(Dataset, arguments.settings, "settings")
    with staged_folder(arguments.output, MANIFEST) as folder:
        learn_codec(arguments.tokenized, dataset.text, dataset.subwords, folder, arguments.threads)
    codec, asked = Codec(arguments.output), dataset.subwords
    size = "" if asked.kind == "words" else f" of size {asked.size}"
    sizes = len(codec.source), len(codec.target)
    log.info("%s%s gave vocabularies of %d and %d", asked.kind, size, *sizes)


if __name__ == "__main__":
    parser = step_parser(__doc__, "an entry of `datasets`")
    parser.add_argument("--tokenized", type=Path, required=True, help="the training split")
    run_step(learn_subwords, parser)
