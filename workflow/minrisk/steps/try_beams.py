"""Score a sample of the validation set at several beam sizes, into a JSON file."""

from argparse import Namespace
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import write_json
from minrisk.training.validation import Sample

SENTENCES = 300


def try_beams(arguments: Namespace) -> None:
    folder, scores = ModelFolder.load(arguments.model), {}
    model = folder.model.to(choose_device(arguments.threads, arguments.allow_cpu))
    sample = Sample(BinarySplit(arguments.valid, folder.codec), folder.codec, SENTENCES)
    for beam in sorted(set(arguments.beams)):
        chosen = folder.decoding.model_dump() | arguments.settings
        chosen |= {"beam": beam, "mbr": None, "rerank": None}
        scores[beam] = sample.translate(model, parse(Decoding, chosen, "settings"))[1].score
    write_json(arguments.output, scores)
    log.info("validation BLEU: %s", ", ".join(f"beam {k} {v:.2f}" for k, v in scores.items()))


if __name__ == "__main__":
    parser = step_parser(__doc__, "a run's `decode`")
    parser.add_argument("--model", type=Path, required=True, help="a model folder")
    parser.add_argument("--valid", type=Path, required=True, help="a binarised split")
    parser.add_argument("--beams", type=int, nargs="+", required=True)
    run_step(try_beams, parser)
