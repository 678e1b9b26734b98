"""Read and tokenise one split of a dataset, and clean it if it is the training text."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from minrisk.config.base import look_up, parse
from minrisk.config.datasets import Dataset, Text
from minrisk.config.files import find
from minrisk.data.binary import reference_name
from minrisk.data.lines import align, read_lines
from minrisk.data.splits import Example, build_split, raw_pairs, tokenized
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.errors import UserError
from minrisk.metrics.corpus import bleu_tokenizer, check_tokenizer
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import staged_folder, write_json, write_lines


def _write(examples: Iterable[Example], target: Tokenizer | None, folder: Path) -> int:
    """With a `target`, references are written too. Returns the number of pairs."""
    names, pairs = ["source", "target"] + ["reference"] * bool(target), 0
    with ExitStack() as stack:
        files = [
            stack.enter_context((folder / f"{n}.txt").open("w", encoding="utf-8")) for n in names
        ]
        for example in examples:
            pairs += 1
            print(example.source, file=files[0])
            print(example.target, file=files[1])
            if target:
                print(target.reference(example.raw_target), file=files[2])
    return pairs


def tokenize(arguments: Namespace) -> None:
    dataset, split = parse(Dataset, arguments.settings, "settings"), arguments.split
    references = look_up(split, dataset.splits, "split", "--split").references
    check_tokenizer(bleu_tokenizer(dataset.target))  # now, rather than after training
    dropped: Counter[str] = Counter()
    text, own = dataset.text, [Tokenizer(dataset.text, code) for code in dataset.codes]
    if foreign := getattr(arguments, "for_text", None):
        text = for_raw_text(parse(Text, foreign, "--for-text"))
        plain = ((own[0].plain(a), own[1].plain(b)) for a, b in raw_pairs(dataset, split, dropped))
        examples = tokenized(plain, text, arguments.threads)
    else:
        examples = build_split(dataset, split, dropped, arguments.threads)
    target = Tokenizer(text, text.target)
    with staged_folder(arguments.output, "counts.json") as folder:
        pairs = _write(examples, None if split == "train" else target, folder)
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "none"
        if not pairs:
            raise UserError(f"no {split} pairs are left (dropped: {reasons}). Check `clean`.")
        for number, file in enumerate(map(find, references), 2):
            numbers = map(str, range(pairs))
            lines = (x for x, _ in align(read_lines(file), numbers, (file, f"the set {split}")))
            lines = (own[1].plain(line) for line in lines) if foreign else lines
            write_lines(folder / reference_name(number), map(target.reference, lines))
        write_json(folder / "counts.json", {"pairs": pairs, "dropped": dropped})
    log.info("%d pairs; dropped: %s", pairs, reasons)


if __name__ == "__main__":
    parser = step_parser(__doc__, "an entry of `datasets`")
    parser.add_argument("--split", required=True, help="train, valid or test-NAME")
    parser.add_argument(
        "--for-text", type=json.loads, help="tokenise a test set as this other dataset would (JSON)"
    )
    run_step(tokenize, parser)
