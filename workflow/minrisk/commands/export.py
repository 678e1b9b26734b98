"""`minrisk export`: a model folder as a CTranslate2 model."""

from argparse import Namespace

from minrisk.shipping.export import export


def main(arguments: Namespace) -> None:
    export(arguments.model, arguments.output, arguments.precision)
    print(f"wrote {arguments.output}, in {arguments.precision}")
