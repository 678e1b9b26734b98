"""Translate a student's training sources with its teacher, for sequence-level distillation.

The folder OUTPUT holds the pairs as a binarised split, and in text/ as tokenised text.
"""

from collections.abc import Iterator
from itertools import islice

from minrisk.config.decoding import Decoding
from minrisk.data import binary
from minrisk.data.codec import Codec
from minrisk.data.lines import normalize, read_own_lines
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.jobs.training import TeacherDecodeRequest
from minrisk.models.base import TokenCost
from minrisk.search.lines import Translation
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.steps.searching import decoding_of, load_on_device
from minrisk.storage import link, staged_folder, write_json, writing

CHUNK_LINES = 10_000


def _translations(
    teacher: ModelFolder, lines: Iterator[str], settings: Decoding
) -> Iterator[Translation]:
    done = 0
    while chunk := list(islice(lines, CHUNK_LINES)):
        yield from teacher.translate_lines(chunk, settings)
        log.info("translated %d lines", done := done + len(chunk))


def _operations(
    cost: TokenCost, prompt_tokens: int, found: Translation, settings: Decoding
) -> float:
    """As self-training counts its beam: each hypothesis is as long as the best."""
    hypotheses = settings.beam + (settings.mbr.samples if settings.mbr else 0)
    read = sum(len(sentence.ids) + prompt_tokens for sentence in found.line.sentences)
    return read * cost.source + hypotheses * sum(map(len, found.outputs)) * cost.target


def teacher_decode(request: TeacherDecodeRequest) -> None:
    teacher, codec = load_on_device(request, [request.model]), Codec(request.subwords)
    settings = decoding_of(teacher, request.settings, request.tuned)
    sources = read_own_lines(request.tokenized / binary.RAW_SOURCES)
    tokenizer = Tokenizer(for_raw_text(codec.text), codec.text.target)
    cost, pairs, empty, operations = teacher.model.token_cost(), 0, 0, 0.0
    with staged_folder(request.output, binary.MANIFEST) as folder:
        link(request.tokenized / "source.txt", folder / "text/source.txt")
        with writing(folder / "text/target.txt") as file:
            for found in _translations(teacher, sources, settings):
                file.write(f"{tokenizer.tokenize(normalize(found.text))}\n")
                pairs, empty = pairs + 1, empty + (not found.text.strip())
                operations += _operations(cost, teacher.model.prompt_tokens, found, settings)
        write_json(folder / "text/counts.json", {"pairs": pairs, "operations": operations})
        binary.binarize(folder / "text", codec, folder, threads=1)
    if empty:
        log.warning("the teacher wrote nothing for %d of %d lines", empty, pairs)


if __name__ == "__main__":
    run_step(teacher_decode, TeacherDecodeRequest, __doc__)
