"""Finds and fetches the models that rewards run: sentence encoders, and COMET's."""

import shutil
from pathlib import Path

from minrisk.config import paths
from minrisk.config.starts import Start
from minrisk.data.pretrained.hub import ORIGIN, from_hub
from minrisk.storage import write_json

COMET_FILES = ("hparams.yaml", "checkpoints/model.ckpt")
OTHER_RUNTIMES = ("onnx/*", "openvino/*")


def fetch_scoring_model(start: Start, mirror: Path | None, destination: Path) -> str | None:
    """Copy it, but for any code. Returns its revision, if it came from the hub."""
    if mirror and (mirror / start.pretrained).is_dir():
        folder, revision = mirror / start.pretrained, None
    else:
        revision = (folder := from_hub(start, COMET_FILES, OTHER_RUNTIMES)).name
    left_out = shutil.ignore_patterns(".*", "*.py", "onnx", "openvino")
    shutil.copytree(
        folder, destination, ignore=left_out, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    write_json(destination / ORIGIN, {"name": start.pretrained, "revision": revision})
    return revision


def locate(start: Start) -> Path:
    """The user's folder, or the pipeline's copy. Outside the pipeline it is the hub's cache."""
    fetched = Path(paths.pretrained(start.model_name))
    if folder := start.folder or (fetched.is_dir() and fetched):
        return folder
    return from_hub(start, COMET_FILES, OTHER_RUNTIMES)
