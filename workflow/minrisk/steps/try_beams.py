"""Score a sample of the validation set at several beam sizes, into a JSON file."""

from minrisk.data.binary import BinarySplit
from minrisk.jobs.evaluation import TryBeamsRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.steps.searching import decoding_of, load_on_device
from minrisk.storage import write_json
from minrisk.training.validation import Sample

SENTENCES = 300


def try_beams(request: TryBeamsRequest) -> None:
    folder, scores = load_on_device(request, [request.model]), {}
    sample = Sample(BinarySplit(request.valid, folder.codec), folder.codec, SENTENCES)
    for beam in sorted(set(request.beams)):
        settings = decoding_of(folder, request.settings, beam=beam, mbr=None, rerank=None)
        found = folder.translate_lines(sample.lines, settings, sample.ids)
        scores[beam] = sample.bleu.corpus_score([x.text for x in found], None).score
    write_json(request.output, scores)
    log.info("validation BLEU: %s", ", ".join(f"beam {k} {v:.2f}" for k, v in scores.items()))


if __name__ == "__main__":
    run_step(try_beams, TryBeamsRequest, __doc__)
