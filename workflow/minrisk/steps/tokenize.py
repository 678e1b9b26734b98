"""Read and tokenise one split of a dataset, and clean it if it is the training text."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from minrisk.config.base import look_up
from minrisk.config.datasets import Dataset, Text, split_label
from minrisk.config.files import find, missing_corpora
from minrisk.data.binary import RAW_SOURCES, reference_name
from minrisk.data.codec import Codec
from minrisk.data.defaults import LATEST, record, resolved_text
from minrisk.data.lines import align, read_lines
from minrisk.data.splits import Example, build_split, cleaned, raw_pairs, tokenized
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.errors import UserError
from minrisk.jobs.data import TokenizeRequest
from minrisk.metrics.corpus import bleu_tokenizer, check_tokenizer
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder, write_json, write_lines, writing


def _write(
    examples: Iterable[Example], text: Text, with_raw: bool, sides: int, folder: Path
) -> int:
    """The source, or both `sides`, and `with_raw` their raw text. Returns the number of pairs."""
    names = ["source.txt", "target.txt"][:sides]
    names += [RAW_SOURCES, reference_name(1)][:sides] * with_raw
    source, target, pairs = Tokenizer(text, text.source), Tokenizer(text, text.target), 0
    with ExitStack() as stack:
        files = [stack.enter_context(writing(folder / name)) for name in names]
        for example in examples:
            pairs += 1
            lines = [example.source, example.target][:sides]
            if with_raw:
                lines += [source.plain(example.raw[0]), target.reference(example.raw[1])][:sides]
            for line, file in zip(lines, files, strict=True):
                file.write(f"{line}\n")
    return pairs


def _text_settings(request: TokenizeRequest, dataset: Dataset) -> tuple[Text, int, bool]:
    """How to tokenise, the version of those defaults, and whether they are another dataset's."""
    if request.for_subwords:
        codec = Codec(request.for_subwords)
        return for_raw_text(codec.text), codec.defaults, True
    if request.for_text:
        return for_raw_text(resolved_text(request.for_text, LATEST)), LATEST, True
    return resolved_text(dataset.text, LATEST), LATEST, False


def tokenize(request: TokenizeRequest) -> None:
    dataset, split = request.settings, request.split
    references = look_up(split, dataset.splits, "split", "--split").references
    check_tokenizer(bleu_tokenizer(dataset.target))  # now, rather than after training
    text, defaults, foreign = _text_settings(request, dataset)
    own, dropped = [Tokenizer(dataset.text, code) for code in dataset.codes], Counter[str]()
    if foreign:
        plain = ((own[0].plain(a), own[1].plain(b)) for a, b in raw_pairs(dataset, split, dropped))
        examples = cleaned(tokenized(plain, text, request.threads), dataset, split, dropped)
    else:
        examples = build_split(dataset.with_text(text), split, dropped, request.threads)
    target, missing = Tokenizer(text, text.target), missing_corpora(dataset, split)
    name, source_only = split_label(split), not dataset.has_references(split)
    with staged_folder(request.output, "counts.json") as folder:
        with_raw = split != "train" or request.with_raw
        pairs = _write(examples, text, with_raw, 1 if source_only else 2, folder)
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "none"
        if not pairs:
            raise UserError(f"no {name} pairs are left (dropped: {reasons}). Check `clean`.")
        for number, file in enumerate(map(find, references), 2):
            numbers = map(str, range(pairs))
            lines = (x for x, _ in align(read_lines(file), numbers, (file, f"the set {name}")))
            lines = (own[1].plain(line) for line in lines) if foreign else lines
            write_lines(folder / reference_name(number), map(target.reference, lines))
        counts = {"pairs": pairs, "dropped": dropped, "missing": missing}
        counts |= {"source_only": True} if source_only else {}
        write_json(folder / "counts.json", counts | record(text, defaults))
    log.info("%d pairs; dropped: %s", pairs, reasons)
    for corpus in missing:
        log.warning("going on without an optional corpus, as %s is missing", corpus)


if __name__ == "__main__":
    run_step(tokenize, TokenizeRequest, __doc__)
