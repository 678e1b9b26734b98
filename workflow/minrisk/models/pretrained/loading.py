"""Opens a transformers folder as a `Model`."""

from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from minrisk.config.models import Dropouts
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.hub import ORIGIN, weight_files
from minrisk.data.pretrained.library import SAFELY, load_config, network_class, opening
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.models.frozen import has_half_weights, hold_in_half
from minrisk.models.pretrained.adaptation import Adaptation
from minrisk.models.pretrained.base import Origin, PretrainedModel
from minrisk.models.pretrained.decoder_only import DecoderOnly
from minrisk.models.pretrained.encoder_decoder import EncoderDecoder
from minrisk.storage import read_note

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


def _load_base(folder: Path, config: Any) -> Any:
    """In its files' precision. transformers sees only the base's, or it would add the adapters."""
    for part in (config, *(getattr(config, name, None) for name in config.sub_configs)):
        if part is not None:
            part.dtype = None  # it need not be that of the files
    with opening("weights", folder), TemporaryDirectory() as view:
        for file in (*weight_files(folder), *folder.glob("*config.json")):
            if not file.name.startswith("adapter"):
                Path(view, file.name).symlink_to(file.resolve())
        network, report = network_class(config).from_pretrained(
            view, config=config, dtype="auto", weights_only=True, output_loading_info=True, **SAFELY
        )
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{folder}: its weights do not fit its config. They lack {missing[0]}.")
    return network


def load_pretrained(folder: Path, frame: Frame, dropouts: Dropouts | None) -> PretrainedModel:
    """Weights in 16 bits stay so, and are frozen. Any adapters of a model folder are applied."""
    config, manifest = load_config(folder), read_note(folder / "model.json")
    _configure(config, dropouts)
    network = _load_base(folder, config)
    adaptation = Adaptation.read(folder) if manifest.get("adapters") else Adaptation()
    fetched_as = None if adaptation.layers else read_note(folder / ORIGIN).get("name")
    base_name = manifest.get("base") or fetched_as
    origin = Origin(folder, deepcopy(network.config), adaptation, base_name)
    rows = 1 + max([*frame.new_rows, *adaptation.rows], default=0)
    if rows > len(network.get_input_embeddings().weight):
        network.resize_token_embeddings(rows, mean_resizing=False)
    if is_half := has_half_weights(network):
        hold_in_half(network)
    adaptation.apply_to(network)
    model = (EncoderDecoder if config.is_encoder_decoder else DecoderOnly)(network, frame).eval()
    model.origin = origin
    if not is_half:
        model.unfreeze()
    if next(model.parameters()).detach()[:64].isfinite().all():  # not so after divergence
        _check_logits(model, folder)
    return model
