"""Score a test set's translations with sacreBLEU, into a JSON file."""

from pathlib import Path

from minrisk.data.binary import MANIFEST, read_references
from minrisk.data.codec import Codec
from minrisk.data.lines import align, read_own_lines
from minrisk.jobs.evaluation import ScoreRequest
from minrisk.metrics import corpus
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import read_json, sha256, write_json


def _read(hypotheses: Path, references: Path) -> list[list[str]]:
    files = (hypotheses, references)
    pairs = align(read_own_lines(hypotheses), read_own_lines(references), files)
    return [list(side) for side in zip(*pairs, strict=True)]


def score(request: ScoreRequest) -> None:
    codec, references = Codec(request.subwords), request.test / "reference.txt"
    if read_json(request.test / MANIFEST).get("source_only"):
        write_json(request.output, {})
        log.info("the test set has no references, so no BLEU or chrF")
        return
    text = _read(request.translations, references)
    tokenize = corpus.bleu_tokenizer(codec.text.target)
    scores = corpus.score(text[0], read_references(request.test), tokenize)
    if request.settings:
        scale = request.settings.scale
        pieces = _read(
            *(path.with_suffix(".pieces") for path in (request.translations, references))
        )
        if codec.frame and scale == "words":  # a pretrained model's words are plain text
            scale = "spaces"
        scores["paper_bleu"] = corpus.paper_bleu(scale, text, pieces, codec.subwords.kind)
    write_json(request.output, {**scores, "reference_sha256": sha256(references)})
    log.info("BLEU %.2f, chrF %.2f", scores["bleu"], scores["chrf"])


if __name__ == "__main__":
    run_step(score, ScoreRequest, __doc__)
