"""Ensembles, n-best lists and faulty model folders."""

import io
import json
import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import torch

from minrisk.commands import translate as command
from minrisk.config.decoding import Decoding
from minrisk.errors import UserError
from minrisk.models.ensemble import Ensemble
from minrisk.search.translate import n_best
from minrisk.shipping.translator import Translator
from toys import sentences, token_log_probs, toy_model

V1 = Path(__file__).parents[1] / "formats/v1"
TEXT = ["eins drei fünf.", "", "zwei sieben acht."]


@torch.no_grad()
def test_an_ensemble_scores_each_token_by_its_members_mean_probability():
    members, sources = [toy_model("pre-norm"), toy_model("general", seed=1)], sentences([3, 5])
    found = n_best(Ensemble(members), sources, Decoding(beam=3), 3)
    assert found.source_index.tolist() == [0, 0, 0, 1, 1, 1]
    pairs = zip(sources.select(found.source_index).tolist(), found.sequences.tolist(), strict=True)
    probs = [sum(token_log_probs(x, *pair).exp() for x in members) / 2 for pair in pairs]
    assert found.log_probs == pytest.approx([float(x.log().sum()) for x in probs])


def test_the_command_prints_an_ensembles_n_best_line_for_line(monkeypatch, capsysbinary):
    folders = [V1 / "transformer", V1 / "lstm"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(TEXT).encode())))
    command.main(
        Namespace(models=folders, beam=None, batch_tokens=None, alpha=0.0, nbest=7, style=None)
    )
    records = list(map(json.loads, capsysbinary.readouterr().out.splitlines()))
    assert [x["source"] for x in records] == TEXT
    assert [len(x["translations"]) for x in records] == [7, 1, 7]
    best = [x["translations"][0]["text"] for x in records]
    assert best == Translator(*folders).translate(TEXT, beam=7, alpha=0)
    scores = [(x["score"], x["log_prob"]) for x in records[0]["translations"]]
    assert scores == sorted(scores, reverse=True) and np.allclose(*zip(*scores, strict=True))


def test_a_higher_alpha_gives_longer_translations():
    short, long = (Translator(V1 / "transformer").translate(TEXT, alpha=x) for x in (0, 5))
    assert len(" ".join(long)) > len(" ".join(short))


def test_folders_that_do_not_fit_together_are_named(tmp_path):
    copy = shutil.copytree(V1 / "transformer", tmp_path / "copy")
    with (copy / "codec/codec.json").open("a") as file:
        file.write("\n")
    with pytest.raises(UserError, match="different subwords"):
        Translator(V1 / "transformer", copy)
    shutil.copyfile(V1 / "lstm/model.safetensors", copy / "model.safetensors")
    with pytest.raises(UserError, match=r"model.safetensors holds another model's weights"):
        Translator(copy)
