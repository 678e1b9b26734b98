"""`minrisk init`: a starter config and a Slurm profile. Files that exist are kept."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.config.yaml_text import HOME

FILES = {
    "config.yaml": Path(__file__).with_name("starter.yaml"),
    "slurm/config.yaml": HOME / "slurm/config.yaml",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def main(arguments: Namespace) -> None:
    for name, template in FILES.items():
        path = arguments.folder / name
        if path.exists():
            print(f"kept {path}, which exists")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(template, path)
            print(f"wrote {path}")
    print("In that folder, try `minrisk run demo`, or edit config.yaml and `minrisk run mine`.")
