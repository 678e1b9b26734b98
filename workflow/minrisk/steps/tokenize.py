"""Read and tokenise one split of a dataset, and clean it if it is the training text."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from minrisk.config.base import look_up
from minrisk.config.datasets import Dataset, Text, split_label
from minrisk.config.files import find, missing_corpora
from minrisk.data.binary import RAW_SOURCES, REJECTED, reference_name
from minrisk.data.codec import Codec
from minrisk.data.defaults import LATEST, record, resolved_text
from minrisk.data.lines import Pair, align, read_lines, read_own_lines, rejected_by, rejecting
from minrisk.data.splits import Example, build_split, cleaned, raw_pairs, tokenized
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.errors import UserError
from minrisk.jobs.data import TokenizeRequest
from minrisk.metrics.corpus import bleu_tokenizer, check_tokenizer
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder, write_json, write_lines, writing


def _write(examples: Iterable[Example], text: Text, names: list[str], folder: Path) -> int:
    """Write the files with these names. Returns the number of pairs."""
    source, target, pairs = Tokenizer(text, text.source), Tokenizer(text, text.target), 0
    line_of: dict[str, Callable[[Example], str]] = {
        "source.txt": lambda x: x.source,
        "target.txt": lambda x: x.target,
        RAW_SOURCES: lambda x: source.plain(x.raw[0]),
        reference_name(1): lambda x: target.reference(x.raw[1]),
        REJECTED: lambda x: target.reference(rejected_by(x.raw)),
    }
    with ExitStack() as stack:
        files = {name: stack.enter_context(writing(folder / name)) for name in names}
        for example in examples:
            pairs += 1
            for name, file in files.items():
                file.write(f"{line_of[name](example)}\n")
    return pairs


def _file_names(request: TokenizeRequest) -> list[str]:
    sides = 2 if request.settings.has_references(request.split) else 1
    words, raw = ["source.txt", "target.txt"][:sides], [RAW_SOURCES, reference_name(1)][:sides]
    if request.split == "train" and request.settings.has_rejected:
        return [*words, *raw, REJECTED]
    return words + raw if request.split != "train" or request.with_raw else words


def _as_plain(pair: Pair, tokenizers: list[Tokenizer]) -> Pair:
    source, target = tokenizers
    plain = source.plain(pair[0]), target.plain(pair[1])
    return rejecting(plain, target.plain(rejected_by(pair)))


def _count_preferences(folder: Path, pairs: int) -> None:
    sides = (read_own_lines(folder / name) for name in (reference_name(1), REJECTED))
    count = sum(rejected not in ("", chosen) for chosen, rejected in zip(*sides, strict=True))
    if not count:
        raise UserError("the `rejected` column is empty, or equals the target, in every row.")
    log.info("%d of %d pairs have a rejected translation that differs", count, pairs)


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
        plain = (_as_plain(pair, own) for pair in raw_pairs(dataset, split, dropped))
        examples = cleaned(tokenized(plain, text, request.threads), dataset, split, dropped)
    else:
        examples = build_split(dataset.with_text(text), split, dropped, request.threads)
    target, missing = Tokenizer(text, text.target), missing_corpora(dataset, split)
    name, source_only = split_label(split), not dataset.has_references(split)
    with staged_folder(request.output, "counts.json") as folder:
        pairs = _write(examples, text, _file_names(request), folder)
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "none"
        if not pairs:
            raise UserError(f"no {name} pairs are left (dropped: {reasons}). Check `clean`.")
        if (folder / REJECTED).exists():
            _count_preferences(folder, pairs)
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
