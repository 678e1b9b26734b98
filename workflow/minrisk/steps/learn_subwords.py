"""Learn the subword models and vocabularies from the tokenised training text."""

from minrisk.data.codec import MANIFEST, Codec, learn_codec
from minrisk.jobs.data import LearnSubwordsRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder


def learn_subwords(request: LearnSubwordsRequest) -> None:
    dataset = request.settings
    with staged_folder(request.output, MANIFEST) as folder:
        learn_codec(request.tokenized, dataset.text, dataset.subwords, folder, request.threads)
    codec, asked = Codec(request.output), dataset.subwords
    size = "" if asked.kind == "words" else f" of size {asked.size}"
    sizes = len(codec.source), len(codec.target)
    log.info("%s%s gave vocabularies of %d and %d", asked.kind, size, *sizes)


if __name__ == "__main__":
    run_step(learn_subwords, LearnSubwordsRequest, __doc__)
