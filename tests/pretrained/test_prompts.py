"""Each family is asked as its own documentation asks it, with its real kind of tokenizer."""

import json
from datetime import date

import numpy as np
import pytest
import tokenizers
import torch
import transformers as hf
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from minrisk.config.datasets import Text
from minrisk.data.pretrained.language_tokens import nearest_code, variety_name
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.search.sampling import generate
from tiny_models import CHAT_TEMPLATE, LINES, codec_for, scored_pieces, transformers_folder

SOURCE, TARGET, REQUEST = "eins zwei.", "one two.", "Translate from German to English:\n"
LLAMA_2 = (
    "{{ bos_token }}{% for turn in messages %}{% if turn.role == 'user' %}"
    "[INST] {{ turn.content }} [/INST]{% else %} {{ turn.content }}{{ eos_token }}{% endif %}"
    "{% endfor %}"
)
# As TranslateGemma's, it takes one item with the two languages, and words the request itself.
STRUCTURED = """{%- set names = {"de": "German", "en": "English", "en-GB": "English"} -%}
{{ bos_token }}{% for turn in messages %}<|open|>{% if turn.role == 'user' -%}
{% if turn.content is string %}{{ raise_exception('content must be a list') }}{% endif -%}
{% set item = turn.content[0] -%}
{{ 'From ' + names[item.source_lang_code] + ' into ' + names[item.target_lang_code] }} (
{{- item.target_lang_code }}):\n{{ item.text }}{% else %}{{ turn.content }}{% endif -%}
<|close|>\n{% endfor %}{% if add_generation_prompt %}<|open|>{% endif %}"""
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "head_dim": 8}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.4}
TURNS = {"extra_special_tokens": ["<|open|>", "<|close|>"]}


def pieces_with_bytes(*special):
    """As SentencePiece's BPE has them."""
    learner = tokenizers.SentencePieceBPETokenizer()
    text = [*LINES, "user assistant From into Translate from INST"] * 3
    learner.train_from_iterator(text, 150, special_tokens=[], show_progress=False)
    model = json.loads(learner.to_str())["model"]
    pieces = [*special, *(f"<0x{x:02X}>" for x in range(256)), *model["vocab"]]
    return {
        "vocab": {x: n for n, x in enumerate(pieces)},
        "merges": list(map(tuple, model["merges"])),
    }


def llama_2(template, **options):
    pieces = pieces_with_bytes("<unk>", "<s>", "</s>")
    return hf.LlamaTokenizer(
        **pieces, **TURNS, chat_template=template, add_bos_token=True, **options
    )


def gemma(template=None):
    pieces = pieces_with_bytes("<pad>", "<eos>", "<bos>", "<unk>", "<mask>")
    return hf.GemmaTokenizer(**pieces, **TURNS, chat_template=template, add_bos_token=True)


def llama_3(template):
    tokenizer = hf.AutoTokenizer.from_pretrained(transformers_folder("chat"))
    tokenizer.add_special_tokens({"bos_token": "<|begin|>"})
    tokenizer.add_bos_token, tokenizer.chat_template = True, template
    return tokenizer


@pytest.fixture
def codec_of(tmp_path):
    def build(tokenizer, network=None, prompt=None, target="en"):
        tokenizer.save_pretrained(tmp_path / "model")
        (network or hf.LlamaConfig()).save_pretrained(tmp_path / "model")
        text = Text(source="de", target=target)
        return codec_for(tmp_path / "model", tmp_path / "codec", text, prompt)

    return build


def read_by(codec):
    """The ids of a pair, as a decoder-only model gets them."""
    return codec.frame.around(codec.source.encode(SOURCE)[:-1]) + codec.target.encode(TARGET)


def chat_ids(tokenizer, content):
    turns = [{"role": "user", "content": content}, {"role": "assistant", "content": TARGET}]
    return tokenizer.apply_chat_template(turns)["input_ids"]


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("template", [CHAT_TEMPLATE, LLAMA_2], ids=["tower", "llama-2-chat"])
def test_llama_2s_tokenizer_gives_the_ids_of_its_chat_template(codec_of, template, legacy):
    codec = codec_of(llama_2(template, legacy=legacy))
    found, expected = read_by(codec), chat_ids(codec.pretrained_tokenizer, REQUEST + SOURCE)
    assert (
        found == expected[: len(found)] and len(expected) - len(found) <= 2
    )  # its last line break
    assert codec.target.text(codec.target.encode(TARGET)) == TARGET


def test_the_space_that_a_template_sets_before_the_answer_is_the_answers(codec_of):
    tokenizer = llama_3(LLAMA_2)
    assert read_by(codec_of(tokenizer)) == chat_ids(tokenizer, REQUEST + SOURCE)


def test_a_prompt_that_spells_out_the_start_token_has_only_that_one(codec_of):
    tokenizer = llama_3(CHAT_TEMPLATE)
    for prompt in ("<|begin|><|open|>{source}<|close|>", "<|open|>{source}<|close|>"):
        assert read_by(codec_of(tokenizer, prompt=prompt)).count(tokenizer.bos_token_id) == 1


def test_a_templates_date_is_not_todays(codec_of):
    template = "Today: {{ strftime_now('%d %b %Y') }}\n" + CHAT_TEMPLATE
    prompt = codec_of(llama_3(template)).frame.prompt
    assert "26 Jul 2024" in prompt and f"{date.today():%d %b %Y}" not in prompt


def test_a_template_that_ends_in_an_open_thought_has_it_closed(codec_of):
    template = CHAT_TEMPLATE + "{% if add_generation_prompt %}<think>\n{% endif %}"
    assert codec_of(llama_3(template)).frame.prompt.endswith("<think>\n\n</think>\n\n")


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("zh-Hant", "Traditional Chinese"),
        ("zh-TW", "Traditional Chinese"),
        ("pt-BR", "Brazilian Portuguese"),
        ("sr-Latn", "Serbian (Latin)"),
        ("ar-MA", "Arabic (Morocco)"),
        ("de-DE", "German"),
        ("zh", "Chinese"),
    ],
)
def test_a_chat_model_is_told_the_variety(codec_of, code, name):
    assert variety_name(code) == name
    assert f"German to {name}:" in codec_of(llama_3(CHAT_TEMPLATE), target=code).frame.prompt


def assert_runs_as_the_library_does(network, folder, codec, inputs):
    model = load_pretrained(folder, codec.frame, None)
    sources, targets = (
        Sequences.of([x]) for x in (codec.source.encode(SOURCE), codec.target.encode(TARGET))
    )
    ids, labels = torch.tensor([inputs]), torch.tensor(targets.tolist())
    with torch.no_grad():
        if network.config.is_encoder_decoder:
            logits = network(input_ids=ids, labels=labels).logits[0]
        else:
            logits = network(input_ids=torch.cat([ids, labels], 1)).logits[0, len(inputs) - 1 : -1]
        memory = model.encode(sources)
    expected = logits.log_softmax(1)[range(len(logits)), labels[0]].sum()
    assert sequence_log_probs(model, memory, targets) == pytest.approx([expected.item()], rel=1e-4)
    (greedy,) = generate(model, memory, np.arange(1), np.full(1, 6)).sequences.tolist()
    own = network.generate(ids, max_new_tokens=6, do_sample=False, eos_token_id=codec.frame.ends)
    assert greedy == own[0, -len(greedy) :].tolist()


def test_translategemma_gets_structured_content(codec_of, tmp_path):
    tokenizer, _ = gemma(STRUCTURED), torch.manual_seed(0)
    eyes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    eyes |= {"num_attention_heads": 1, "image_size": 8, "patch_size": 4}
    text = SIZES | {"vocab_size": len(tokenizer), "sliding_window": 4}
    config = hf.Gemma3Config(text_config=text, vision_config=eyes, mm_tokens_per_image=4)
    network = hf.Gemma3ForConditionalGeneration(config).eval()
    codec = codec_of(tokenizer, network, target="en_gb")
    item = {"type": "text", "source_lang_code": "de", "target_lang_code": "en-GB", "text": SOURCE}
    assert read_by(codec) == chat_ids(tokenizer, [item])[:-1]
    asked = codec.frame.around(codec.source.encode(SOURCE)[:-1])
    assert_runs_as_the_library_does(network, tmp_path / "model", codec, asked)
    with pytest.raises(UserError, match="its chat template refuses a request from de to fi"):
        codec_of(tokenizer, network, target="fi")


@pytest.mark.parametrize("template", [None, CHAT_TEMPLATE], ids=["plain", "chat"])
def test_t5gemma_runs(codec_of, tmp_path, template):
    tokenizer, _ = gemma(template), torch.manual_seed(0)
    half = SIZES | {"vocab_size": len(tokenizer), "sliding_window": 4}
    config = hf.T5GemmaConfig(encoder=half, decoder=half, vocab_size=len(tokenizer))
    network = hf.T5GemmaForConditionalGeneration(config).eval()
    codec = codec_of(tokenizer, network)
    inputs = tokenizer(f"translate German to English: {SOURCE}")["input_ids"]
    if template:
        turn = {"role": "user", "content": REQUEST + SOURCE}
        inputs = tokenizer.apply_chat_template([turn], add_generation_prompt=True)["input_ids"]
    assert_runs_as_the_library_does(network, tmp_path / "model", codec, inputs)


def test_madlad_gets_its_target_tag(codec_of):
    tags = ("<2en>", "<2zh>", "<2zh_Hant>", "<2translate>")
    tokenizer = hf.T5Tokenizer(vocab=scored_pieces("<pad>", "</s>", "<unk>", *tags), extra_ids=0)
    codec = codec_of(tokenizer, hf.T5Config(decoder_start_token_id=0))
    expected = tokenizer(f"<2en> {SOURCE}")["input_ids"]
    assert codec.frame.around(codec.source.encode(SOURCE)[:-1]) == expected
    assert tokenizer.convert_tokens_to_ids("<2zh>") not in codec.source.encode("<2zh> acht")
    assert codec_of(tokenizer, hf.T5Config(), target="zh-TW").frame.prompt == "<2zh_Hant> {source}"
    with pytest.raises(UserError, match="does not know Finnish"):
        codec_of(tokenizer, hf.T5Config(), target="fi")


@pytest.mark.parametrize(
    ("language", "tag"),
    [
        ("zh-TW", ">>cmn_Hant<<"),
        ("zh-Hant", ">>cmn_Hant<<"),
        ("zh", ">>cmn_Hans<<"),
        ("ja", ">>jpn<<"),
    ],
)
def test_opus_mt_gets_the_tag_of_the_script(language, tag):
    tags = "cmn cmn_Hans cmn_Hant yue yue_Hant lzh jpn jpn_Hira jpn_Latn".split()
    assert nearest_code(language, [f">>{x}<<" for x in tags]) == tag


def test_each_of_nllbs_own_codes_is_itself():
    assert all(nearest_code(x, FAIRSEQ_LANGUAGE_CODES) == x for x in FAIRSEQ_LANGUAGE_CODES)


@pytest.mark.parametrize(
    ("language", "code"),
    {
        **{
            "ps": "pbt_Arab",
            "qu": "quy_Latn",
            "tw": "twi_Latn",
            "ak": "aka_Latn",
            "ff": "fuv_Latn",
        },
        **{"prs": "prs_Arab", "fa-AF": "prs_Arab", "fa": "pes_Arab", "apc": "apc_Arab"},
        **{"ko-KR": "kor_Hang", "sr": "srp_Cyrl", "ks-Deva": "kas_Deva", "ar": "arb_Arab"},
        **{"sr-Latn": None, "hi-Latn": None, "az-Cyrl": None},
    }.items(),
)
def test_nllb_is_asked_for_the_right_language_in_the_right_script_or_not_at_all(language, code):
    assert nearest_code(language, FAIRSEQ_LANGUAGE_CODES) == code
