"""Untouched, each family gives what transformers itself gives."""

import shutil

import numpy as np
import pytest
import torch
import transformers as hf

import minrisk
from minrisk.config.datasets import Text
from minrisk.config.decoding import Decoding
from minrisk.config.models import Dropouts
from minrisk.config.starts import LanguageTokens, Start
from minrisk.data.pretrained.hub import fetch_model
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.search.beam import beam_search
from minrisk.search.sampling import generate
from minrisk.shipping.export import to_ctranslate2, to_transformers
from minrisk.shipping.model_folder import ModelFolder
from tiny_models import FAMILIES, codec_for, tiny_codec, tiny_folder, transformers_folder

SOURCES = ["eins zwei drei vier fünf sechs.", "acht.", "zwei sieben."]
TARGETS = ["one two.", "eight many seven six five.", "two."]
# How each family's own documentation asks for German to English.
PREFIXES = {"t5": "translate German to English: ", "marian": ">>eng<< "}
CODES = {"m2m100": ("de", "en"), "nllb": ("deu_Latn", "eng_Latn")}
CODES |= dict.fromkeys(("mbart", "mbart50"), ("de_DE", "en_XX"))


class Library:
    """A model used through transformers alone, a sentence at a time."""

    def __init__(
        self, folder, prefix="", codes=None, request="Translate from German to English:\n"
    ):
        self.tokenizer = hf.AutoTokenizer.from_pretrained(folder)
        self.chats = bool(self.tokenizer.chat_template)
        auto = hf.AutoModelForCausalLM if self.chats else hf.AutoModelForSeq2SeqLM
        self.network = auto.from_pretrained(folder, dtype=torch.float32)
        self.prefix = request if self.chats else prefix
        if codes:
            self.tokenizer.src_lang, self.tokenizer.tgt_lang = codes

    def inputs(self, source):
        if not self.chats:
            return self.tokenizer(self.prefix + source, return_tensors="pt")
        turns = [{"role": "user", "content": self.prefix + source}]
        return self.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )

    @torch.no_grad()
    def log_prob(self, source, target, end):
        """Of the text and the end token, without any language token."""
        ids = [*self.tokenizer(text_target=target, add_special_tokens=False).input_ids, end]
        if self.chats:
            whole = torch.cat([self.inputs(source).input_ids, torch.tensor([ids])], 1)
            logits = self.network(whole).logits[0, -len(ids) - 1 : -1]
        else:
            labels = self.tokenizer(text_target=target, return_tensors="pt").input_ids
            last = labels[0].tolist().index(end) + 1
            logits = self.network(**self.inputs(source), labels=labels).logits[
                0, last - len(ids) : last
            ]
        return logits.log_softmax(1)[range(len(ids)), ids].sum().item()

    def greedy(self, source, tokens, **options):
        inputs = self.inputs(source)
        output = self.network.generate(
            **inputs, max_new_tokens=tokens, do_sample=False, num_beams=1, **options
        )
        return output[0, inputs.input_ids.shape[1] if self.chats else 1 :].tolist()


def encoded(side, lines):
    return Sequences.of(list(map(side.encode, lines)))


def library_of(family):
    return Library(transformers_folder(family), PREFIXES.get(family, ""), CODES.get(family))


@pytest.mark.parametrize("family", FAMILIES)
def test_log_probabilities_and_greedy_output_are_the_librarys(family):
    folder, library = tiny_folder(family), library_of(family)
    model, sources = folder.model, encoded(folder.codec.source, SOURCES)
    found = sequence_log_probs(model, model.encode(sources), encoded(folder.codec.target, TARGETS))
    end = library.tokenizer.convert_tokens_to_ids("<|close|>" if family == "chat" else "</s>")
    expected = [library.log_prob(*pair, end) for pair in zip(SOURCES, TARGETS, strict=True)]
    assert found == pytest.approx(expected, rel=1e-4)

    options, forced = {}, 0
    if family in CODES:
        code = "__en__" if family == "m2m100" else CODES[family][1]
        key = "decoder_start_token_id" if family == "mbart" else "forced_bos_token_id"
        options, forced = {key: library.tokenizer.convert_tokens_to_ids(code)}, family != "mbart"
    elif family == "marian":
        options = {"bad_words_ids": [[library.tokenizer.pad_token_id]]}
    elif family == "chat":
        options = {"eos_token_id": [0, end]}
    outputs = generate(
        model, model.encode(sources), np.arange(3), np.full(3, 12)
    ).sequences.tolist()
    assert outputs == [library.greedy(x, 12 + forced, **options)[forced:] for x in SOURCES]
    assert len({token for output in outputs for token in output}) > 1


@pytest.mark.parametrize("family", FAMILIES)
def test_searches_report_the_log_probabilities_that_teacher_forcing_gives(family):
    folder = tiny_folder(family)
    model, sources = folder.model, encoded(folder.codec.source, SOURCES)
    memory, source_index = model.encode(sources), np.repeat(np.arange(3), 4)
    noise, limits = np.random.default_rng(0).random((12, 9)), np.array([9, 3, 6])
    for found in (
        generate(model, memory, source_index, limits[source_index], noise),
        beam_search(model, memory, limits, Decoding(beam=4), count=4),
    ):
        alone = sequence_log_probs(model, memory.select(found.source_index), found.sequences)
        assert found.log_probs == pytest.approx(alone, rel=1e-4)
        assert not set(found.sequences.tokens) & set(model.special_ids.banned)


def test_any_of_several_stop_tokens_ends_a_hypothesis():
    folder = tiny_folder("chat")
    model, sources = folder.model, encoded(folder.codec.source, SOURCES[:1])
    assert model.special_ids.ends == (2, 0)
    model.logits = lambda states: torch.zeros(len(states), 300).index_fill(
        1, torch.tensor([0, 2]), 9
    )
    memory, limits = model.encode(sources), np.full(2, 5)
    drawn = generate(model, memory, np.zeros(2, int), limits, np.array([[0.2] * 5, [0.7] * 5]))
    assert drawn.sequences.tolist() == [[0], [2]]
    assert sorted(
        beam_search(model, memory, limits[:1], Decoding(beam=2), 2).sequences.tolist()
    ) == [[0], [2]]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_users_text_is_never_a_control_token(family):
    codec = tiny_codec(family)
    ids = codec.source.encode(">>fra<< </s> <|close|> eng_Latn __de__ de_DE <pad> two")
    assert not set(ids[:-1]) & set(codec.frame.controls)
    assert codec.source.text(ids).endswith("two")


@pytest.mark.parametrize("family", ["marian", "chat"])
def test_a_saved_folder_translates_line_for_line_within_the_models_positions(family, tmp_path):
    tiny_folder(family).save(tmp_path, {}, {})
    lines = minrisk.load(tmp_path).translate(["acht.", " ", "eins " * 100], beam=1)
    assert [bool(line) for line in lines] == [True, False, True]
    assert not any("\n" in line for line in lines)


@pytest.mark.parametrize(
    ("language", "token"),
    [
        ("ne", "npi_Deva"),
        ("zh", "zho_Hans"),
        ("zh-TW", "zho_Hant"),
        ("no", "nob_Latn"),
        ("ar", "arb_Arab"),
    ],
)
def test_a_language_finds_its_token(language, token, tmp_path):
    codec = codec_for(transformers_folder("nllb"), tmp_path, Text(source="en", target=language))
    assert codec.frame.language_tokens == ["eng_Latn", token]


@pytest.mark.parametrize(
    ("family", "source", "target", "message"),
    [
        ("t5", "en", "de", "does not know English to German. It has German to English"),
        ("marian", "de", "fi", "does not know Finnish. It has >>eng<<, >>fra<<"),
        ("marian", "es", "en", "does not know Spanish to English"),
        ("nllb", "en", "th", r"does not know Thai \(th\).*prompt: \{target: TOKEN\}"),
    ],
)
def test_a_language_that_the_model_lacks_is_named(family, source, target, message, tmp_path):
    with pytest.raises(UserError, match=message):
        codec_for(transformers_folder(family), tmp_path, Text(source=source, target=target))


def test_a_prompt_overrides_the_prefix_the_language_tokens_or_the_template(tmp_path):
    def frame(family, prompt, target="th"):
        text = Text(source="de", target=target)
        return codec_for(transformers_folder(family), tmp_path / family, text, prompt).frame

    assert frame("t5", "to {target_language}: ").prompt == "to Thai: {source}"
    assert frame("nllb", LanguageTokens(target="npi_Deva")).language_tokens[1] == "npi_Deva"
    asked = "<|open|>user\n{source} in Thai<|close|>\n<|open|>assistant\n"
    assert frame("chat", "{source} in Thai").prompt == asked
    assert frame("chat", "<|open|>{source}\n").prompt == "<|open|>{source}\n"


def test_dropout_can_be_changed():
    assert tiny_folder("t5", Dropouts(dropout=0.3)).model.network.encoder.dropout.p == 0.3
    with pytest.raises(UserError, match=r"a llama model has no `dropout`. Its rates: attention_d"):
        tiny_folder("chat", Dropouts(dropout=0.3))


@pytest.mark.parametrize("family", ["t5", "nllb", "mbart", "mbart50", "chat"])
def test_exports_translate_as_the_model_does(family, tmp_path):
    folder = tiny_folder(family)
    folder.save(tmp_path / "model", {}, {})
    expected = minrisk.load(tmp_path / "model").translate(SOURCES)
    to_transformers(tmp_path / "model", tmp_path / "plain")
    assert minrisk.load(tmp_path / "plain").translate(SOURCES) == expected
    library = Library(tmp_path / "plain", PREFIXES.get(family, ""))  # it is told no language
    own = folder.translate(encoded(folder.codec.source, SOURCES[:1]), folder.decoding)[0][:8]
    forced = len(folder.codec.frame.decoder_start[1:])
    assert library.greedy(SOURCES[0], forced + len(own))[forced:] == own
    to_ctranslate2(tmp_path / "model", tmp_path / "converted", "float32")
    assert minrisk.load(tmp_path / "converted").translate(SOURCES) == expected


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("google-t5/t5-small", "translate English to German: "),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", ""),
    ],
)
def test_a_real_model_gives_the_librarys_own_output(name, prefix, real_data, tmp_path):
    assert len(fetch_model(Start(pretrained=name), None, tmp_path)["revision"]) == 40
    codec = codec_for(tmp_path, tmp_path / "codec", Text(source="en", target="de"))
    folder = ModelFolder(load_pretrained(tmp_path, codec.frame, None), None, codec, Decoding())
    library = Library(tmp_path, prefix, request="Translate from English to German:\n")
    sources, targets = (
        (real_data / f"chat-en-de/valid.{x}").read_text().splitlines()[2:4] for x in ("en", "de")
    )
    model, end = folder.model, library.tokenizer.eos_token_id
    with torch.no_grad():
        memory = model.encode(encoded(codec.source, sources))
    expected = [library.log_prob(*pair, end) for pair in zip(sources, targets, strict=True)]
    found = sequence_log_probs(model, memory, encoded(codec.target, targets))
    assert found == pytest.approx(expected, rel=1e-3)
    outputs = generate(model, memory, np.arange(2), np.full(2, 8)).sequences.tolist()
    assert outputs == [library.greedy(source, 8) for source in sources]
    shutil.rmtree(tmp_path)
