"""NLLB and M2M-100 learn a language that they lack, in a script that they lack."""

from pathlib import Path

import peft
import pytest
import torch
import transformers as hf

import in_process
import minrisk
from by_hand import step
from minrisk.config.datasets import Text
from minrisk.config.starts import LanguageTokens
from minrisk.data.borrowing import borrow_codec
from minrisk.data.codec import Codec
from minrisk.errors import UserError
from minrisk.shipping.export import to_ctranslate2, to_peft, to_transformers
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json
from tiny_models import LINES, library_logits, our_logits, tiny_codec, transformers_folder
from toys import TOY_DATASET

# The toy corpus's English, in Cherokee letters.
LETTERS = {code: 0x13A0 + code - ord("a") for code in range(ord("a"), ord("z") + 1)}
DATASET = TOY_DATASET | {"target": "chr"}
NEW = "one two.".translate(LETTERS)
MLE = {"objective": "mle", "precision": "float32", "select": "last", "valid_sentences": 2}


@pytest.fixture
def extend(corpora):
    for file in list(corpora.glob("*.en")):
        file.with_suffix(".chr").write_text(file.read_text().translate(LETTERS))
    step("tokenize", settings=DATASET, split="train", output=Path("raw"))

    def codec(family, like="en", source=None):
        prompt = LanguageTokens(source=source and {"like": "en"}, target={"like": like})
        text, folder = Text(source="de", target="chr"), Path("codec")
        folder.mkdir(exist_ok=True)
        borrow_codec(transformers_folder(family), "the model", text, prompt, folder, Path("raw"))
        return Codec(folder)

    return codec


@pytest.mark.parametrize(("family", "tag"), [("nllb", "chr_Cher"), ("m2m100", "__chr__")])
def test_new_text_gets_pieces_and_known_text_keeps_its_ids(extend, family, tag):
    codec, plain = extend(family), tiny_codec(family)
    assert all(codec.source.encode(line) == plain.source.encode(line) for line in LINES)
    assert codec.frame.before == plain.frame.before
    assert plain.frame.unknown in plain.target.encode(NEW)
    assert codec.target.split(NEW) == [f"\u2581{NEW[:3]}", f"\u2581{NEW[4:7]}", "."]
    assert codec.target.text(codec.target.encode(NEW)) == NEW
    own = codec.pretrained_tokenizer.convert_tokens_to_ids(tag)
    assert codec.frame.decoder_start[-1] == own and own in codec.frame.controls
    assert codec.frame.new_rows[own] == plain.frame.decoder_start[-1]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "lora"), [("nllb", 2), ("m2m100", 2), ("nllb", None)])
def test_the_new_rows_train_and_survive_every_export(extend, adapt, family, lora):
    codec, base = extend(family), transformers_folder(family)
    for split in ("train", "valid"):
        words = Path("words", split)
        step("tokenize", settings=DATASET, split=split, output=words, for_subwords=codec.folder)
        step("binarize", subwords=codec.folder, tokenized=words, output=Path(split))
    settings = MLE | {"codec": codec.folder, "lora": lora, "decode": {"beam": 1}}
    first = adapt(family, "first", **settings | {"steps": 25})
    second = adapt(family, "second", start=first.model, **settings)
    valid = [read_json(x.model / "curves.json")["valid"] for x in (first, second)]
    assert valid[1][0]["loss"] == pytest.approx(valid[0][-1]["loss"], rel=1e-4)

    table = ModelFolder.load(second.model).model.network.get_input_embeddings().weight
    start = hf.AutoModelForSeq2SeqLM.from_pretrained(base)
    old = start.get_input_embeddings().weight
    assert all(not torch.equal(table[x], old[y]) for x, y in codec.frame.new_rows.items())
    assert torch.equal(table[:20], old[:20]) == bool(lora)

    expected, lines = our_logits(second.model, NEW), ["eins zwei.", "drei acht."]
    to_transformers(second.model, Path("plain"))
    networks = [hf.AutoModelForSeq2SeqLM.from_pretrained("plain")]
    assert hf.AutoTokenizer.from_pretrained("plain")(text_target=NEW).input_ids[
        1:
    ] == codec.target.encode(NEW)
    if lora:
        to_peft(second.model, Path("peft"))
        start.resize_token_embeddings(
            len(hf.AutoTokenizer.from_pretrained("peft")), mean_resizing=False
        )
        networks.append(peft.PeftModel.from_pretrained(start, "peft"))
    for network in networks:
        assert torch.allclose(library_logits(network, second.model, NEW), expected, atol=1e-3)
    to_ctranslate2(second.model, Path("converted"), "float32")
    own = minrisk.load(second.model).translate(lines)
    assert minrisk.load("converted").translate(lines) == own and set(own[0]) & set(
        map(chr, LETTERS.values())
    )


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("mbart", {}, "Only NLLB and M2M-100"),
        ("nllb", {"like": "fin_Latn"}, "has no language fin_Latn"),
        ("nllb", {"source": "de"}, "has de already, as deu_Latn"),
    ],
)
def test_what_cannot_be_added_is_named(extend, family, options, message):
    with pytest.raises(UserError, match=message):
        extend(family, **options)


@pytest.mark.slow
def test_a_later_run_on_other_text_keeps_the_new_pieces(extend):
    in_process.configure(f"""
        datasets:
          toy: {{target: chr}}
          other: {{like: toy, train: data/news}}
        runs:
          first:
            {{dataset: toy, pretrained: "{transformers_folder("nllb")}", steps: 0,
             prompt: {{target: {{like: en}}}}, select: loss}}
          second: {{init: first, dataset: other, objective: mle, lora: 2, steps: 1, select: loss}}
    """)
    in_process.run("results/runs/second/seed-1/model")
    first, second = (
        Codec(Path(f"results/runs/{x}/seed-1/model/codec")) for x in ("first", "second")
    )
    assert first.frame.new_rows and first.digest == second.digest
