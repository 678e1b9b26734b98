"""Copy a model to the folder OUTPUT, with another decoding as its own."""

import shutil
from argparse import Namespace
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.steps.command import run_step, step_parser
from minrisk.storage import read_json, read_stamped, staged_folder, write_json

MANIFEST = "model.json"


def copy_model(arguments: Namespace) -> None:
    manifest = read_stamped(arguments.model / MANIFEST, "model")
    changes = read_json(arguments.tuned)[0]["decode"] if arguments.tuned else arguments.settings
    decoding = parse(Decoding, manifest["decode"] | changes, "settings")
    with staged_folder(arguments.output, MANIFEST) as folder:
        hidden = shutil.ignore_patterns(".*")
        shutil.copytree(arguments.model, folder, ignore=hidden, dirs_exist_ok=True)
        write_json(folder / MANIFEST, manifest | {"decode": decoding.model_dump(mode="json")})


if __name__ == "__main__":
    parser = step_parser(__doc__, "a run's `decode`")
    parser.add_argument("--model", type=Path, required=True, help="a model folder")
    parser.add_argument("--tuned", type=Path, help="from tune_decoding, in place of the settings")
    run_step(copy_model, parser)
