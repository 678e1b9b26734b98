"""The Python API, on model folders and on their exports."""

import subprocess
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest
import torch

import minrisk
from minrisk.config.decoding import Decoding
from minrisk.config.models import TransformerSettings
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.models import build_model
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.shipping.export import to_ctranslate2
from minrisk.shipping.exported import Exported
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json
from toys import TRANSFORMER

V1 = Path(__file__).parents[1] / "formats/v1"
TEXT = ["eins drei fünf.", "zwei sieben acht."]
EXPECTED = read_json(V1 / "expected.json")["transformer"]


@pytest.mark.parametrize("precision", [None, "float32", "int8"])
def test_a_model_and_its_exports_translate_line_for_line(tmp_path, precision):
    if precision:
        to_ctranslate2(V1 / "transformer", tmp_path / "export", precision)
    translator = minrisk.load(tmp_path / "export" if precision else str(V1 / "transformer"))
    assert translator.translate([TEXT[0], " ", TEXT[0]]) == [EXPECTED[0], "", EXPECTED[0]]
    assert translator.translate([]) == []
    assert len(translator.translate(["! " * 5000, "<end token>\n</s>"], beam=1)) == 2


@pytest.mark.parametrize("changes", [{}, {"norm": "post", "tie": "none", "encoder_layers": 1}])
def test_greedy_search_of_an_export_is_the_models_own(tmp_path, changes):
    """Untrained weights give arbitrary output, which any slip in the conversion would change."""
    torch.manual_seed(0)
    codec, settings = Codec(V1 / "transformer/codec"), TransformerSettings(**TRANSFORMER | changes)
    model = build_model(settings, len(codec.source), len(codec.target))
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.3 * torch.randn_like(weight)
    ModelFolder(model, settings, codec, Decoding(beam=1)).save(tmp_path / "model", {}, {})
    to_ctranslate2(tmp_path / "model", tmp_path / "export", "float32")
    own, exported = (minrisk.load(tmp_path / x).translate(TEXT) for x in ("model", "export"))
    assert all(own) and exported == own


def test_an_exports_beam_does_not_stop_before_the_models_own(tmp_path):
    to_ctranslate2(V1 / "transformer", tmp_path, "float32")
    own, words = ModelFolder.load(V1 / "transformer"), "eins zwei drei vier fünf acht".split()
    lines = (" ".join([*three, "."]) for three in permutations(words, 3))
    sources = Sequences.of([own.codec.source.encode(line) for line in lines])
    found = own.translate(sources, Decoding())
    exported = [[*ids, END] for ids in Exported(tmp_path).translate(sources, Decoding())]
    expected, scores = (
        sequence_log_probs(own.model, own.model.encode(sources), x) / x.lengths
        for x in map(Sequences.of, (found, exported))
    )
    assert (scores >= expected - 1e-4).all()


def test_the_commands_export_and_translate_without_torch(tmp_path):
    command = [sys.executable, "-m", "minrisk"]
    subprocess.run([*command, "export", V1 / "transformer", tmp_path / "out"], check=True)
    code = "import sys; sys.modules['torch'] = None; from minrisk.cli import main; main()"
    translate = [sys.executable, "-c", code, "translate", tmp_path / "out"]
    printed = subprocess.check_output(translate, input=TEXT[0].encode())
    assert printed.decode().splitlines() == EXPECTED[:1]


def test_refusals(tmp_path):
    with pytest.raises(minrisk.UserError, match="is an LSTM"):
        to_ctranslate2(V1 / "lstm", tmp_path / "out", "float32")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(minrisk.UserError, match="holds other files"):
        to_ctranslate2(V1 / "transformer", tmp_path, "float32")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    with pytest.raises(TypeError, match="a list of sentences"):
        minrisk.load(V1 / "lstm").translate("eins")


@pytest.mark.parametrize("search", [{"length_penalty": "gnmt"}, {"mbr": True}, {"rerank": "keeps"}])
def test_a_search_that_the_export_lacks_is_given_up_only_on_request(tmp_path, search):
    folder = replace(ModelFolder.load(V1 / "transformer"), decoding=Decoding(split=False, **search))
    folder.save(tmp_path / "model", {}, {})
    with pytest.raises(minrisk.UserError, match="Add --plain-search"):
        to_ctranslate2(tmp_path / "model", tmp_path / "out", "float32")
    to_ctranslate2(tmp_path / "model", tmp_path / "out", "float32", plain_search=True)
    assert Exported(tmp_path / "out").decoding == Decoding(split=False)
