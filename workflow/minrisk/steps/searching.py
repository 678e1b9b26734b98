"""What the steps that search with a model share: its device, and its decoding."""

from collections.abc import Sequence
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.jobs.request import Request
from minrisk.models.wide_products import widen_products
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json


def load_on_device(request: Request, models: Sequence[Path]) -> ModelFolder:
    """Several models are an ensemble."""
    device = choose_device(request.threads, request.allow_cpu)
    widen_products(device)
    return ModelFolder.load_ensemble(models).to(device)


def decoding_of(
    folder: ModelFolder, given: Decoding, tuned: Path | None = None, **changes: object
) -> Decoding:
    """The folder's own, under the best of `tuned` or else what is given, and then the changes."""
    asked = read_json(tuned)[0]["decode"] if tuned else given.model_dump(exclude_unset=True)
    return parse(Decoding, folder.decoding.model_dump() | asked | changes, "settings")
