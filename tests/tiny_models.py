"""Tiny, random models of transformers' real classes, with real tokenizer classes."""

import io
import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sentencepiece
import tokenizers
import torch
import transformers as hf

from minrisk.config.datasets import Text
from minrisk.config.decoding import Decoding
from minrisk.data.borrowing import borrow_codec
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.shipping.model_folder import ModelFolder
from toys import NUMBERS

FAMILIES = ("t5", "marian", "m2m100", "nllb", "mbart", "mbart50", "chat")
GERMAN_TO_ENGLISH = Text(source="de", target="en")
LINES = [" ".join(NUMBERS), " ".join(NUMBERS.values()), "many translate German to English: . </>"]
CHAT_TEMPLATE = (
    "{% for turn in messages %}<|open|>{{ turn.role }}\n{{ turn.content }}<|close|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)
LAYERS = {"d_model": 16, "max_position_embeddings": 64, "init_std": 0.4} | {
    f"{half}_{key}": size
    for half in ("encoder", "decoder")
    for key, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
}
_SCRATCH = TemporaryDirectory()


@cache
def _sentencepiece():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES * 3),
        model_writer=model,
        vocab_size=48,
        model_type="bpe",
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [processor.id_to_piece(x) for x in range(3, len(processor))]


def scored_pieces(*special):
    return [(x, 0.0) for x in special] + [(x, -1.0) for x in _sentencepiece()[1]]


def _files(folder, pieces):
    (folder / "pieces.spm").write_bytes(_sentencepiece()[0])
    (folder / "vocab.json").write_text(json.dumps({x: n for n, x in enumerate(pieces)}))
    return str(folder / "vocab.json"), str(folder / "pieces.spm")


def _t5(folder):
    tokenizer = hf.T5Tokenizer(vocab=scored_pieces("<pad>", "</s>", "<unk>"), extra_ids=0)
    tasks = {"translation_de_to_en": {"prefix": "translate German to English: "}}
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = hf.T5Config(vocab_size=len(tokenizer) + 3, decoder_start_token_id=0, **sizes)
    config.task_specific_params = tasks
    return tokenizer, hf.T5ForConditionalGeneration(config)


def _marian(folder):
    pieces = ["</s>", "<unk>", ">>eng<<", ">>fra<<", *_sentencepiece()[1], "<pad>"]
    vocabulary, model = _files(folder, pieces)
    tokenizer = hf.MarianTokenizer(model, model, vocabulary, source_lang="de", target_lang="mul")
    pad = len(pieces) - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
    network = hf.MarianMTModel(hf.MarianConfig(vocab_size=len(pieces), **ids, **LAYERS))
    network.final_logits_bias.normal_()[0, pad] = 6  # it would be drawn, were it allowed
    return tokenizer, network


def _fairseq(tokenizer, kind):
    """Its positions skip a pad token, which a trained model never writes."""
    size = max(len(tokenizer), 1 + max(getattr(tokenizer, "lang_code_to_id", {"": 0}).values()))
    config = kind.config_class(vocab_size=size, decoder_start_token_id=2, **LAYERS)
    network = kind(config)
    network.generation_config.bad_words_ids = [[tokenizer.pad_token_id]]
    return tokenizer, network


FAIRSEQ = ("<s>", "<pad>", "</s>", "<unk>")


def _m2m100(folder):
    tokenizer = hf.M2M100Tokenizer(*_files(folder, [*FAIRSEQ, *_sentencepiece()[1]]))
    return _fairseq(tokenizer, hf.M2M100ForConditionalGeneration)


def _nllb(folder):
    pieces = [*FAIRSEQ, *(x for x in _sentencepiece()[1] if len(x) == 1)]
    codes = "eng_Latn deu_Latn npi_Deva zho_Hant zho_Hans nob_Latn ary_Arab arb_Arab".split()
    vocabulary = {x: n for n, x in enumerate(pieces)}
    tokenizer = hf.NllbTokenizer(vocab=vocabulary, merges=[], extra_special_tokens=codes)
    return _fairseq(tokenizer, hf.M2M100ForConditionalGeneration)


def _mbart(folder):
    return _fairseq(
        hf.MBartTokenizer(vocab=scored_pieces(*FAIRSEQ)), hf.MBartForConditionalGeneration
    )


def _mbart50(folder):
    tokenizer = hf.MBart50Tokenizer(vocab=scored_pieces("<unk>", "<s>", "</s>"))
    return _fairseq(tokenizer, hf.MBartForConditionalGeneration)


def _chat(folder):
    special, pairs = ["<|stop|>", "<|open|>", "<|close|>"], tokenizers.ByteLevelBPETokenizer()
    pairs.train_from_iterator(LINES * 3, 320, special_tokens=special, show_progress=False)
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=pairs._tokenizer, eos_token=special[0], chat_template=CHAT_TEMPLATE
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.4}
    sizes["max_position_embeddings"] = 128
    config = hf.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=0, bos_token_id=1, **sizes)
    return tokenizer, hf.LlamaForCausalLM(config)


@cache
def transformers_folder(family):
    folder = Path(_SCRATCH.name, family)
    (scratch := folder.with_suffix(".parts")).mkdir()
    torch.manual_seed(family == "m2m100")  # seeds whose greedy output is not one token repeated
    tokenizer, network = globals()[f"_{family}"](scratch)
    network.generation_config.forced_eos_token_id = None
    with torch.no_grad():  # without this, a tied model mostly repeats its input
        for weight in network.parameters():
            weight += 0.3 * torch.randn_like(weight) * weight.requires_grad
    for part in (tokenizer, network):
        part.save_pretrained(folder)
    return folder


def codec_for(origin, folder, text=GERMAN_TO_ENGLISH, prompt=None):
    folder.mkdir(exist_ok=True)
    borrow_codec(origin, "the model", text, prompt, folder)
    return Codec(folder)


@cache
def tiny_codec(family):
    return codec_for(transformers_folder(family), Path(_SCRATCH.name, f"{family}.codec"))


def tiny_folder(family, dropouts=None):
    """Loaded anew, so that a test may change it."""
    codec = tiny_codec(family)
    model = load_pretrained(transformers_folder(family), codec.frame, dropouts)
    return ModelFolder(model, None, codec, Decoding(beam=1))


def _pair(model_folder, target):
    codec = Codec(model_folder / "codec")
    return codec, codec.source.encode("eins zwei drei."), codec.target.encode(target)


@torch.no_grad()
def our_logits(model_folder, target="one two."):
    """Of one pair, under a model folder."""
    _, *pair = _pair(model_folder, target)
    model, (sources, targets) = (
        ModelFolder.load(model_folder).model.eval(),
        (Sequences.of([x]) for x in pair),
    )
    return model.logits(model.decode(model.encode(sources), targets, np.arange(1)))


@torch.no_grad()
def library_logits(network, model_folder, target="one two."):
    """Of the same pair, under a network that transformers or peft has loaded."""
    codec, source, ids = _pair(model_folder, target)
    prompt, start = codec.frame.around(source[:-1]), codec.frame.decoder_start
    inputs = {"input_ids": prompt, "decoder_input_ids": start + ids[:-1]}
    inputs = inputs if start else {"input_ids": prompt + ids[:-1]}
    return network.eval()(**{k: torch.tensor([x]) for k, x in inputs.items()}).logits[
        0, -len(ids) :
    ]
