"""Score a sample of the validation set at several beam sizes, into a JSON file."""

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit
from minrisk.jobs.evaluation import TryBeamsRequest
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import write_json
from minrisk.training.validation import Sample

SENTENCES = 300


def try_beams(request: TryBeamsRequest) -> None:
    folder, scores = ModelFolder.load(request.model), {}
    folder.to(choose_device(request.threads, request.allow_cpu))
    sample = Sample(BinarySplit(request.valid, folder.codec), folder.codec, SENTENCES)
    for beam in sorted(set(request.beams)):
        chosen = folder.decoding.model_dump() | request.settings.model_dump(exclude_unset=True)
        chosen |= {"beam": beam, "mbr": None, "rerank": None}
        found = folder.translate_lines(
            sample.lines, parse(Decoding, chosen, "settings"), sample.ids
        )
        scores[beam] = sample.bleu.corpus_score([x.text for x in found], None).score
    write_json(request.output, scores)
    log.info("validation BLEU: %s", ", ".join(f"beam {k} {v:.2f}" for k, v in scores.items()))


if __name__ == "__main__":
    run_step(try_beams, TryBeamsRequest, __doc__)
