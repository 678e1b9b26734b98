"""The steps between a model and its table, each by itself."""

import shutil
from argparse import Namespace
from pathlib import Path

import pytest

from minrisk.errors import UserError
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.copy_model import copy_model
from minrisk.steps.import_outside import import_outside
from minrisk.steps.tune_decoding import tune_decoding
from minrisk.storage import read_json
from toys import TOY_DATASET

V1 = Path(__file__).parents[1] / "formats/v1"


@pytest.mark.parametrize(("metric", "best"), [("bleu", max), ("ter", min)])
def test_the_decoding_that_validates_best_is_chosen_and_goes_into_a_copy(metric, best, tmp_path):
    valid = tmp_path / "binary/valid"  # as in a dataset's folder
    valid.parent.mkdir()
    shutil.copytree(V1 / "valid", valid)
    shutil.copytree(V1 / "transformer/codec", tmp_path / "subwords")
    asked = {"language": "en", "metric": metric, "decodings": [{"alpha": 9}, {"alpha": 1}]}
    common, tuned = {"threads": 1, "allow_cpu": False, "valid": valid}, tmp_path / "decoding.json"
    tune_decoding(Namespace(**common, model=[V1 / "transformer"], settings=asked, output=tuned))
    trials = read_json(tuned)
    scores = [trial["score"] for trial in trials]
    assert scores[1] != scores[0] == best(scores)
    assert [trial["values"] for trial in trials] == [{"alpha": 1}, {"alpha": 9}]

    copy_model(
        Namespace(model=V1 / "lstm", settings={"beam": 2}, tuned=None, output=tmp_path / "a")
    )
    copy_model(Namespace(model=tmp_path / "a", settings={}, tuned=tuned, output=tmp_path / "b"))
    assert [ModelFolder.load(tmp_path / name).decoding.beam for name in "ab"] == [2, 5]


def test_outside_translations_take_the_form_of_the_references(prepare, corpora, tmp_path):
    folder, theirs = prepare(TOY_DATASET | {"lowercase": True}), tmp_path / "theirs.en"
    lines = (corpora / "valid.en").read_text().upper().splitlines()
    arguments = Namespace(translations=theirs, test=folder / "valid", output=tmp_path / "out.txt")
    arguments.subwords = folder / "subwords"
    theirs.write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n\r\n").encode())
    import_outside(arguments)
    assert arguments.output.read_text() == (folder / "valid/reference.txt").read_text()
    theirs.write_text("\n".join(lines[1:]))
    with pytest.raises(UserError, match=f"has {len(lines) - 1} lines, but its test set"):
        import_outside(arguments)
