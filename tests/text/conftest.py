import string

import pytest
import tokenizers
import torch
import transformers as hf

from minrisk.config.datasets import Text
from tiny_models import codec_for

# Much like t5-small's: no braces, backslash, < or emoji, and few letters beyond English.
CHARACTERS = f"{string.ascii_letters}{string.digits}äöü.,:;!?'\"()%&#/>=-_"


@pytest.fixture(scope="session")
def spelling_model(tmp_path_factory):
    """A random T5 that reads a character at a time, after NFKC."""
    folder = tmp_path_factory.mktemp("spelling")
    pieces = [(x, -1.0) for x in ("<pad>", "</s>", "<unk>", "\u2581", *CHARACTERS)]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=2))
    backend.normalizer = tokenizers.normalizers.NFKC()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.decoder = tokenizers.decoders.Metaspace()
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    hf.PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(folder)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    torch.manual_seed(0)
    config = hf.T5Config(vocab_size=len(pieces), decoder_start_token_id=0, **sizes)
    hf.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def spelling_codec(spelling_model, tmp_path_factory):
    text = Text(source="en", target="de")
    return codec_for(spelling_model, tmp_path_factory.mktemp("codec"), text, "{source}")
