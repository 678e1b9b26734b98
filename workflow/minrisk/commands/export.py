"""`minrisk export`: a model folder for CTranslate2, transformers or peft."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.errors import UserError
from minrisk.shipping.export import to_ctranslate2, to_peft, to_transformers


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR")
    parser.add_argument("output", type=Path, metavar="OUT_DIR")
    parser.add_argument(
        "--format", choices=("ctranslate2", "transformers", "peft"), default="ctranslate2"
    )
    parser.add_argument("--precision", choices=("float32", "int8"), default="float32")
    parser.add_argument(
        "--plain-search",
        action="store_true",
        help="give up the run's gnmt penalty, MBR or reranking",
    )


def main(arguments: Namespace) -> None:
    if arguments.format == "ctranslate2":
        to_ctranslate2(
            arguments.model, arguments.output, arguments.precision, arguments.plain_search
        )
        print(f"wrote {arguments.output}, in {arguments.precision}")
    elif arguments.precision != "float32":
        raise UserError("`--precision int8` is for CTranslate2. The others get float32.")
    elif arguments.format == "peft":
        prompt, base = to_peft(arguments.model, arguments.output)
        print(f"wrote {arguments.output}, for peft to put on {base}. Its input is {prompt!r}")
    else:
        prompt = to_transformers(arguments.model, arguments.output)
        print(f"wrote {arguments.output}, for transformers. Its input is {prompt!r}")
