"""The steps between a model and its table, each by itself."""

import shutil
from pathlib import Path

import pytest

from by_hand import step
from minrisk.errors import UserError
from minrisk.shipping.model_folder import ModelFolder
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
    step("tune_decoding", **common, model=[V1 / "transformer"], settings=asked, output=tuned)
    trials = read_json(tuned)
    scores = [trial["score"] for trial in trials]
    assert scores[1] != scores[0] == best(scores)
    assert [trial["values"] for trial in trials] == [{"alpha": 1}, {"alpha": 9}]

    step("copy_model", model=V1 / "lstm", settings={"beam": 2}, tuned=None, output=tmp_path / "a")
    step("copy_model", model=tmp_path / "a", settings={}, tuned=tuned, output=tmp_path / "b")
    assert [ModelFolder.load(tmp_path / name).decoding.beam for name in "ab"] == [2, 5]


def test_outside_translations_take_the_form_of_the_references(prepare, corpora, tmp_path):
    folder, theirs = prepare(TOY_DATASET | {"lowercase": True}), tmp_path / "theirs.en"
    lines = (corpora / "valid.en").read_text().upper().splitlines()
    output = tmp_path / "out.txt"
    options = {"translations": theirs, "test": folder / "valid", "subwords": folder / "subwords"}
    theirs.write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n\r\n").encode())
    step("import_outside", **options, output=output)
    assert output.read_text() == (folder / "valid/reference.txt").read_text()
    theirs.write_text("\n".join(lines[1:]))
    with pytest.raises(UserError, match=f"has {len(lines) - 1} lines, but its test set"):
        step("import_outside", **options, output=output)
