"""Read and tokenise one split of a dataset, and clean it if it is the training text."""

from argparse import Namespace
from collections import Counter
from contextlib import ExitStack

from minrisk.config.base import look_up, parse
from minrisk.config.datasets import Dataset
from minrisk.data.splits import build_split
from minrisk.data.tokenizers import Tokenizer
from minrisk.errors import UserError
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import staged_folder, write_json


def tokenize(arguments: Namespace) -> None:
    dataset, split = parse(Dataset, arguments.settings, "settings"), arguments.split
    look_up(split, dataset.splits, "split", "--split")
    target, pairs = Tokenizer(dataset.text, dataset.target), 0
    dropped: Counter[str] = Counter()
    names = ["source", "target"] + ["reference"] * (split != "train")
    with staged_folder(arguments.output, "counts.json") as folder, ExitStack() as stack:
        files = [
            stack.enter_context((folder / f"{n}.txt").open("w", encoding="utf-8")) for n in names
        ]
        for example in build_split(dataset, split, dropped, arguments.threads):
            pairs += 1
            print(example.source, file=files[0])
            print(example.target, file=files[1])
            if split != "train":
                print(target.reference(example.raw_target), file=files[2])
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "none"
        if not pairs:
            raise UserError(f"no {split} pairs are left (dropped: {reasons}). Check `clean`.")
        write_json(folder / "counts.json", {"pairs": pairs, "dropped": dropped})
    log.info("%d pairs; dropped: %s", pairs, reasons)


if __name__ == "__main__":
    parser = step_parser(__doc__, "an entry of `datasets`")
    parser.add_argument("--split", required=True, help="train, valid or test-NAME")
    run_step(tokenize, parser)
