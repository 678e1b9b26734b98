"""`minrisk translate`: raw text in, raw text out, line for line."""

import sys
from argparse import Namespace

from minrisk.config.base import parse
from minrisk.config.runs import Decoding
from minrisk.data.lines import decode_lines
from minrisk.data.sequences import Sequences
from minrisk.search.translate import cut_long, translate
from minrisk.training.hardware import choose_device
from minrisk.training.model_folder import ModelFolder


def main(arguments: Namespace) -> None:
    folder = ModelFolder.load(arguments.model)
    options = {"beam": arguments.beam, "batch_tokens": arguments.batch_tokens}
    given = {name: value for name, value in options.items() if value is not None}
    settings = parse(Decoding, folder.decoding.model_dump() | given, "")
    source, target = folder.codec.source, folder.codec.target
    lines = decode_lines(sys.stdin.buffer, "standard input")
    sources = Sequences.of([source.encode(source.tokenizer.tokenize(line)) for line in lines])
    model = folder.model.to(choose_device(threads=None))
    outputs = translate(model, cut_long(sources, "standard input"), settings)
    sys.stdout.buffer.writelines(f"{target.text(ids)}\n".encode() for ids in outputs)
