"""`minrisk export`: a model folder as a CTranslate2 model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.shipping.export import export


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR")
    parser.add_argument("output", type=Path, metavar="OUT_DIR")
    parser.add_argument("--precision", choices=("float32", "int8"), default="float32")


def main(arguments: Namespace) -> None:
    export(arguments.model, arguments.output, arguments.precision)
    print(f"wrote {arguments.output}, in {arguments.precision}")
