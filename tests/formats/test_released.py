"""What a release stored must hold in every later one."""

import shutil
from pathlib import Path

import pytest

import minrisk
from minrisk.config.presets import Presets
from minrisk.data.binary import BinarySplit
from minrisk.data.sequences import Sequences
from minrisk.run_state import RunState
from minrisk.search.translate import translate
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json
from minrisk.training import job
from minrisk.training.validation import Validator

V1 = Path(__file__).with_name("v1")
EXPECTED = read_json(V1 / "expected.json")


@pytest.mark.parametrize("kind", ["transformer", "lstm"])
def test_a_stored_model_scores_and_translates_as_it_did(kind):
    folder = ModelFolder.load(V1 / kind)
    source, target = folder.codec.source, folder.codec.target
    sources = Sequences.of([source.encode(x) for x in ("eins drei fünf .", "zwei sieben acht .")])
    outputs = translate(folder.model, sources, folder.decoding)
    assert list(map(target.text, outputs)) == EXPECTED[kind]
    run = Presets().resolve({"select": "loss"}, "", finetuning=False)
    scores = Validator(BinarySplit(V1 / "valid", folder.codec), folder.codec, run, None)(
        folder.model
    )
    assert scores["loss"] == pytest.approx(
        read_json(V1 / kind / "provenance.json")["best"]["loss"], 1e-4
    )


def test_a_stored_checkpoint_resumes_on_stored_data(tmp_path):
    state = RunState(tmp_path)
    shutil.copytree(V1 / "checkpoints", state.checkpoints)
    run = Presets().resolve(EXPECTED["settings"], "", finetuning=False)
    work = job.Job(run, 1, V1 / "train", V1 / "valid", V1 / "transformer/codec", state, 1)
    assert job.train(work, lambda: False)
    assert state.status()["first_step"] == 147
    then, now = (read_json(x / "provenance.json") for x in (V1 / "transformer", state.model))
    assert now["best"] == pytest.approx(then["best"], 0.01)


def test_a_stored_folder_with_adapters_and_a_new_language_translates_as_it_did():
    folder = V1.with_name("v3")
    versions = (read_json(folder / x)["format_version"] for x in ("model.json", "codec/codec.json"))
    assert tuple(versions) == (2, 3)
    expected = read_json(folder / "expected.json")
    assert minrisk.load(folder).translate(expected) == list(expected.values())
