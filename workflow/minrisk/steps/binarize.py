"""Turn one tokenised split into memory-mapped ids."""

from minrisk.data import binary
from minrisk.data.codec import Codec
from minrisk.jobs.data import BinarizeRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder


def binarize(request: BinarizeRequest) -> None:
    codec = Codec(request.subwords)
    with staged_folder(request.output, binary.MANIFEST) as folder:
        binary.binarize(request.tokenized, codec, folder, request.threads)
    split = binary.BinarySplit(request.output, codec)
    for side in split.sides:
        counts = split.manifest[side]
        log.info("%s: %d tokens, %d unknown", side, counts["tokens"], counts["unknown"])


if __name__ == "__main__":
    run_step(binarize, BinarizeRequest, __doc__)
