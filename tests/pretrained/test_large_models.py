"""What lets a large model fit: weights in 16 bits, recomputed activations, and a linked base."""

import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file

import minrisk
from minrisk import tensors
from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.models import frozen
from minrisk.models.fixed_weights import prepare_frozen_for_bfloat16, searching
from minrisk.models.lora import add_adapters
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.models.pretrained.recomputing import recompute
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.search.translate import best_translations, translate
from minrisk.shipping.export import to_ctranslate2, to_peft, to_transformers
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json
from tiny_models import library_logits, our_logits, tiny_codec, tiny_folder, transformers_folder
from toys import batch_of, objective_of, take_gradient

SOURCES = ["eins zwei drei.", "acht.", "zwei sieben."]
MRT = {"name": "mrt", "reward": "gleu", "samples": 3, "length_ratio": 0, "kl": 0.1, "alpha": 0.1}
MLE = {"objective": "mle", "precision": "float32", "select": "last", "valid_sentences": 2}


def auto_class(family):
    return hf.AutoModelForCausalLM if family == "chat" else hf.AutoModelForSeq2SeqLM


def published(family, folder, dtype, rounded_to=None):
    shutil.copytree(transformers_folder(family), folder)
    network = auto_class(family).from_pretrained(folder).to(rounded_to or dtype)
    network.to(dtype).save_pretrained(folder)
    return folder


def batch_for(codec):
    text = Sequences.of(list(map(codec.source.encode, SOURCES)))
    return batch_of(text, text)


def lora_gradient(model, codec, bfloat16=False):
    torch.manual_seed(0)
    add_adapters(model, 2)
    for weight in model.trained_weights().values():
        weight.data = torch.randn(weight.shape) / 10
    objective = objective_of(MRT, Compute(40, bfloat16), model, codec)
    objective.backward(model, batch_for(codec), RunningMeans())
    return take_gradient(model)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["mbart50", "chat"])
def test_a_base_in_16_bits_stays_so_and_trains_as_its_float32_copy(family, dtype, tmp_path):
    codec = tiny_codec(family)
    half, wide = (
        load_pretrained(published(family, tmp_path / str(x), x, dtype), codec.frame, None)
        for x in (dtype, torch.float32)
    )
    found, expected = (lora_gradient(model, codec) for model in (half, wide))
    assert found.dtype == torch.float32 and (found - expected).norm() < 1e-3 * expected.norm()
    held = sum(x.numel() * x.element_size() for x in half.parameters() if not x.requires_grad)
    assert held < 2.7 * sum(x.numel() for x in wide.parameters() if not x.requires_grad)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_large_models_weights_are_never_copied_and_kept(dtype, bfloat16, tmp_path, monkeypatch):
    monkeypatch.setattr(frozen, "LARGE", 0)
    codec, kept = tiny_codec("chat"), []
    model = load_pretrained(published("chat", tmp_path / "base", dtype), codec.frame, None)
    add_adapters(model, 2)
    if bfloat16:
        prepare_frozen_for_bfloat16(model)
    own = {x.untyped_storage().data_ptr() for x in model.parameters()}
    text, casting = batch_for(codec).sources, Compute(99, bfloat16).autocast(model)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x) or x, id), casting:
        model.decode(model.encode(text), text, np.arange(3))
    with searching(model, bfloat16):
        replaced = [vars(x)["forward"] for x in model.modules() if "forward" in vars(x)]
        kept += [x for product in replaced for x in product.args if isinstance(x, torch.Tensor)]
    of_weights = [x for x in kept if x.shape in ((16, 16), (16, 8), (8, 16))]
    assert of_weights and all(x.untyped_storage().data_ptr() in own for x in of_weights)


@pytest.mark.parametrize("dropout", [False, True])
@pytest.mark.parametrize("family", ["t5", "chat"])
def test_recomputing_keeps_less_and_gives_the_same_gradient(family, dropout):
    results = []
    for recomputes in (False, True):
        folder, kept = tiny_folder(family), []
        if recomputes:
            recompute(folder.model.layers())
        objective = objective_of(MRT, Compute(99), folder.model, folder.codec)
        objective.settings = objective.settings.model_copy(update={"dropout": dropout})
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, kept=kept: kept.append(x.numel() * (x.dim() > 2)) or x, lambda x: x
        ):
            objective.backward(folder.model, batch_for(folder.codec), RunningMeans())
        results.append((take_gradient(folder.model), sum(kept)))
    (expected, all_kept), (found, less_kept) = results
    assert (found - expected).norm() < 1e-5 * expected.norm() and less_kept < all_kept / 3


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("family", [pytest.param("nllb", marks=pytest.mark.slow), "chat"])
def test_runs_with_lora_share_one_base_and_their_adapters_load_in_peft(adapt, family, dtype):
    base = published(family, Path("base"), dtype)
    (base / "origin.json").write_text('{"name": "base", "sha256": "0"}')
    first = adapt(family, "first", start=base, lora=2, **MLE)
    second = adapt(family, "second", start=first.model, lora=3, **MLE)
    assert (second.model / "model.safetensors").samefile(base / "model.safetensors")
    valid = [read_json(x.model / "curves.json")["valid"] for x in (first, second)]
    assert valid[1][0]["loss"] == pytest.approx(valid[0][-1]["loss"], rel=1e-4)

    shutil.copytree(second.model, "copy")
    shutil.rmtree(first.folder), shutil.rmtree(second.folder)
    expected = our_logits(Path("copy"))
    wide = auto_class(family).from_pretrained(base, dtype=torch.float32)
    assert not torch.allclose(expected, library_logits(wide, Path("copy")), atol=0.1)
    assert to_peft(Path("copy"), Path("peft"))[1] == "base"
    assert not list(Path("peft").glob("model*"))
    to_transformers(Path("copy"), Path("plain"))
    for network in (
        peft.PeftModel.from_pretrained(wide, "peft"),
        auto_class(family).from_pretrained("copy", dtype=torch.float32),
        auto_class(family).from_pretrained("plain"),
    ):
        assert torch.allclose(library_logits(network, Path("copy")), expected, atol=2e-2)

    whole = adapt(family, "whole", start=Path("copy"), **MLE)
    start = read_json(whole.model / "curves.json")["valid"][0]
    assert start["loss"] == pytest.approx(valid[1][-1]["loss"], rel=1e-4)
    assert {x.dtype for x in load_file(whole.model / "model.safetensors").values()} == {
        torch.float32
    }
    with pytest.raises(UserError, match="has no adapters"):
        to_peft(whole.model, Path("none"))
    third = adapt(family, "third", start=whole.model, lora=2, **MLE)
    own_base = Path(to_peft(third.model, Path("third.peft"))[1])
    assert (own_base / "model.safetensors").samefile(whole.model / "model.safetensors")


@pytest.mark.slow
def test_marians_start_stays_zero_so_that_its_export_translates_alike(adapt):
    shutil.copytree(transformers_folder("marian"), base := Path("base"))
    with pytest.raises(UserError, match="starts from a trained <pad> embedding"):
        to_ctranslate2(adapt("marian", "moved", steps=0).model, Path("export"), "float32")
    network = hf.MarianMTModel.from_pretrained(base)
    network.get_input_embeddings().weight.data[-1] = 0
    network.save_pretrained(base)
    state = adapt("marian", "trained", start=base, steps=30, decode={"beam": 1}, **MLE)
    assert not load_file(state.model / "model.safetensors")["model.shared.weight"][-1].any()
    to_ctranslate2(state.model, Path("export"), "float32")
    assert minrisk.load("export").translate(SOURCES) == minrisk.load(state.model).translate(SOURCES)


def test_an_export_drops_the_models_own_penalties(tmp_path):
    folder = tiny_folder("chat")
    folder.model.network.generation_config.update(repetition_penalty=9.0, no_repeat_ngram_size=1)
    folder.save(tmp_path / "model", {}, {})
    to_transformers(tmp_path / "model", tmp_path / "plain")
    source = folder.codec.source.encode(SOURCES[0])
    (own,) = folder.translate(Sequences.of([source]), folder.decoding)
    prompt = torch.tensor([folder.codec.frame.around(source[:-1])])
    network = hf.AutoModelForCausalLM.from_pretrained(tmp_path / "plain")
    found = network.generate(prompt, max_new_tokens=len(own))[0, prompt.shape[1] :].tolist()
    assert len(set(own)) < len(own) and found[:-1] == own[:-1]


def test_a_model_in_16_bits_searches_in_bfloat16_only_where_that_is_fast(tmp_path, monkeypatch):
    codec, asked = tiny_codec("chat"), []
    model = load_pretrained(published("chat", tmp_path / "base", torch.bfloat16), codec.frame, None)
    monkeypatch.setattr(
        minrisk.shipping.model_folder, "set_precision", lambda x, _: asked.append(x) or False
    )
    for folder in (ModelFolder(model, None, codec, Decoding()), tiny_folder("chat")):
        for precision in (None, "float32"):
            folder.translate(Sequences.of([[2]]), Decoding(precision=precision))
    assert asked == ["auto", "float32", None, "float32"]


def test_a_batch_that_does_not_fit_the_gpu_is_halved():
    folder = tiny_folder("t5")
    sources, settings = batch_for(folder.codec).sources, Decoding(beam=2)

    def in_little_memory(model, batch, limits, settings):
        if len(batch) > 1:
            raise torch.OutOfMemoryError
        return best_translations(model, batch, limits, settings)

    found = translate(folder.model, sources, settings, search=in_little_memory)
    assert found == translate(folder.model, sources, settings)


def test_tensors_that_are_written_in_pieces_are_what_safetensors_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(tensors, "PIECE_BYTES", 16)
    saved = {
        "odd": torch.arange(3).bfloat16(),
        "turned": torch.randn(5, 7).T,
        "none": torch.ones(0),
    }
    saved |= {"step": torch.tensor(2.0), "ids": torch.arange(9), "flags": torch.ones(3).bool()}
    tensors.write_tensors(tmp_path / "file", saved, {"note": "ü"})
    torch.testing.assert_close(load_file(tmp_path / "file"), saved, rtol=0, atol=0)
    assert tensors.map_tensors(tmp_path / "file")[1] == {"note": "ü"}
