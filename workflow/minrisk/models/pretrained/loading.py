"""Opens a transformers folder as a `Model`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from minrisk.config.models import Dropouts
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.library import SAFELY, load_config, opening
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.models.pretrained.decoder_only import DecoderOnly
from minrisk.models.pretrained.encoder_decoder import EncoderDecoder

# What the families' configs call each of our rates.
DROPOUT_NAMES = {
    "dropout": ("dropout", "dropout_rate", "resid_pdrop", "hidden_dropout"),
    "attention_dropout": ("attention_dropout", "attn_pdrop"),
    "activation_dropout": ("activation_dropout",),
}


def _configure(config: Any, dropouts: Dropouts | None) -> None:
    own = [key for key, names in DROPOUT_NAMES.items() if any(hasattr(config, x) for x in names)]
    for key, rate in dropouts.rates(own, config.model_type).items() if dropouts else ():
        config.update({name: rate for name in DROPOUT_NAMES[key] if hasattr(config, name)})
    for name in ("encoder_layerdrop", "decoder_layerdrop"):  # a skipped layer would miss its cache
        if hasattr(config, name):
            setattr(config, name, 0.0)


@torch.no_grad()
def _check_logits(model: PretrainedModel, folder: Path) -> None:
    """A family that treats its logits in a way unknown here must not train on wrong ones."""
    text = [x for x in range(model.frame.tokenizer_size) if x not in model.frame.controls][:3]
    sentence = Sequences.of([[*text, model.special_ids.end]])
    ours = model.logits(model.decode(model.encode(sentence), sentence, np.array([0])))
    if not torch.allclose(ours, model.own_logits(sentence, sentence), rtol=1e-3, atol=1e-3):
        kind = model.network.config.model_type
        raise UserError(f"{folder}: minrisk cannot reproduce the logits of a {kind} model.")


def load_pretrained(folder: Path, frame: Frame, dropouts: Dropouts | None) -> PretrainedModel:
    """In float32, whatever the file holds: T5 overflows in float16."""
    config = load_config(folder)
    _configure(config, dropouts)
    with opening("weights", folder) as transformers:
        two_parts = config.is_encoder_decoder
        auto = (
            transformers.AutoModelForSeq2SeqLM if two_parts else transformers.AutoModelForCausalLM
        )
        network, report = auto.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            weights_only=True,
            output_loading_info=True,
            **SAFELY,
        )
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{folder}: its weights do not fit its config. They lack {missing[0]}.")
    for name, weight in network.named_parameters():  # Marian's fixed positions load as trainable
        if name in (network._keys_to_ignore_on_save or ()):
            weight.requires_grad_(False)
    model = (EncoderDecoder if two_parts else DecoderOnly)(network, frame).eval()
    if np.isfinite(float(next(model.parameters()).detach().sum())):  # not so after divergence
        _check_logits(model, folder)
    return model
