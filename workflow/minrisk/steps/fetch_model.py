"""Copy a pretrained model from the Hugging Face hub, the mirror or a folder into OUTPUT."""

from pathlib import Path

from minrisk.data.pretrained import hub
from minrisk.data.pretrained.scoring_models import fetch_scoring_model
from minrisk.jobs.data import FetchModelRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder


def fetch_model(request: FetchModelRequest) -> None:
    start = request.settings
    mirror = Path(request.mirror).expanduser() if request.mirror else None
    with staged_folder(request.output, hub.ORIGIN) as folder:
        if request.for_reward:
            revision = fetch_scoring_model(start, mirror, folder)
        else:
            revision = hub.fetch_model(start, mirror, folder)["revision"]
    log.info("%s%s", start.pretrained, f", at revision {revision}" if revision else "")


if __name__ == "__main__":
    run_step(fetch_model, FetchModelRequest, __doc__)
