"""Write the codec with which a dataset fine-tunes a model that was trained on other text."""

from minrisk.data.borrowing import borrow_codec
from minrisk.data.codec import MANIFEST, Codec
from minrisk.jobs.data import BorrowSubwordsRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder


def borrow_subwords(request: BorrowSubwordsRequest) -> None:
    asked, lender = request.settings, request.lender
    with staged_folder(request.output, MANIFEST) as folder:
        name = asked.name or str(lender)
        borrow_codec(lender, name, asked.text, asked.prompt, folder, request.tokenized)
    if frame := Codec(request.output).frame:
        log.info("prompt %r; language tokens: %s", frame.prompt, frame.language_tokens or "none")


if __name__ == "__main__":
    run_step(borrow_subwords, BorrowSubwordsRequest, __doc__)
