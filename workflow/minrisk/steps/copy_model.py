"""Copy a model to the folder OUTPUT, with another decoding as its own."""

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.jobs.training import CopyModelRequest
from minrisk.steps.runner import run_step
from minrisk.storage import link_tree, read_json, read_stamped, staged_folder, write_json

MANIFEST = "model.json"


def copy_model(request: CopyModelRequest) -> None:
    manifest = read_stamped(request.model / MANIFEST, "model")
    given = request.settings.model_dump(exclude_unset=True)
    changes = read_json(request.tuned)[0]["decode"] if request.tuned else given
    decoding = parse(Decoding, manifest["decode"] | changes, "settings")
    with staged_folder(request.output, MANIFEST) as folder:
        link_tree(request.model, folder)
        write_json(folder / MANIFEST, manifest | {"decode": decoding.model_dump(mode="json")})


if __name__ == "__main__":
    run_step(copy_model, CopyModelRequest, __doc__)
