"""A tiny model of each kind, and each objective with settings that take most of its paths."""

from importlib.util import find_spec
from typing import Any

import torch

from minrisk.config.base import Entry
from minrisk.config.models import LstmSettings, ModelSettings, TransformerSettings
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.library import library
from minrisk.data.special_ids import END
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.models.frozen import hold_in_half
from minrisk.models.lora import add_adapters
from minrisk.models.pretrained.decoder_only import DecoderOnly
from minrisk.models.pretrained.encoder_decoder import EncoderDecoder
from minrisk.models.pretrained.recomputing import recompute
from minrisk.objectives.interface import Group, Loss
from minrisk.objectives.made_up import VOCABULARY, shaken

_TRANSFORMER: Entry = {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "heads": 2}
_LSTM: Entry = {"layers": 2, "embedding": 6, "hidden": 8}
NATIVE: dict[str, ModelSettings] = {
    "transformer": TransformerSettings(**_TRANSFORMER, feed_forward=16),
    "post-norm transformer": TransformerSettings(**_TRANSFORMER, norm="post", tie="none"),
    "gated transformer": TransformerSettings(**_TRANSFORMER, feed_forward=16, gated=True),
    "lstm": LstmSettings(**_LSTM),
    "lstm with local attention": LstmSettings(**_LSTM, window=1, attention="concat"),
    "lstm without input feeding": LstmSettings(**_LSTM, attention="dot", input_feeding=False),
    "lstm without attention": LstmSettings(**_LSTM, attention="none", bidirectional=False),
    "lstm with layer norm": LstmSettings(**_LSTM, layer_norm=True),
}
PRETRAINED = ("t5 with lora", "m2m100", "llama with lora, in bfloat16, recomputed")

_SHORT = {"length_ratio": 0, "length_margin": 3, "samples": 3, "epsilon": 0}
_REWARDED = _SHORT | {"reward": "gleu"}
OBJECTIVES: dict[str, Entry] = {
    "mle": {"name": "mle"},
    "rdrop": {"name": "rdrop"},
    "self-training": {"name": "self-training", "self_training": 2},
    "mrt": {"name": "mrt", **_REWARDED, "mle_weight": 0.001, "add_reference": True},
    "mrt on a beam": {"name": "mrt", **_REWARDED, "candidates": "beam", "samples": 6},
    "reinforce": {"name": "reinforce", **_REWARDED, "baseline": "greedy", "shaping": True},
    "mixer": {"name": "mixer", **_REWARDED, "start": 0, "end": 4},
    "grpo": {"name": "grpo", **_REWARDED, "kl": 0.1, "updates": 2, "top_k": 5},
    "dpo": {"name": "dpo", **_REWARDED, "temperature": 1.5},
    "cpo": {"name": "cpo", **_REWARDED, "epsilon": 0.02},
    "best-of-n": {"name": "best-of-n", **_REWARDED, "rank": "mbr"},
    "sac": {"name": "sac", **_REWARDED, "critic_width": 8, "kl": 0.1},
    "diversity": {"name": "diversity", **_SHORT, "kl": 0.1},
    "distil": {"name": "distil", **_SHORT, "teacher": "teacher", "kl": 0.1},
    "a user's loss": {"name": f"{__name__}:WeightedLikelihood", **_REWARDED},
}


class WeightedLikelihood(Loss):
    def forward(self, group: Group) -> torch.Tensor:
        return -(group.rewards * group.log_probs).mean()


def model_names() -> list[str]:
    """The pretrained kinds only where their extra is installed."""
    return [*NATIVE, *(PRETRAINED if find_spec("transformers") and find_spec("peft") else ())]


def _network(family: str) -> Any:
    hf, ids = library(), {"vocab_size": VOCABULARY + 1, "pad_token_id": VOCABULARY}
    if family == "t5":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        return hf.T5ForConditionalGeneration(hf.T5Config(**ids, **sizes))
    if family == "m2m100":
        each = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
        sizes = {f"{half}_{key}": x for half in ("encoder", "decoder") for key, x in each.items()}
        return hf.M2M100ForConditionalGeneration(hf.M2M100Config(**ids, **sizes, d_model=16))
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    return hf.LlamaForCausalLM(hf.LlamaConfig(**ids, **sizes, **heads))


def _pretrained(name: str) -> Model:
    network = _network(name.split()[0])
    two_parts = network.config.is_encoder_decoder
    frame = Frame(
        prompt="",
        space_before=False,
        language_tokens=[],
        unknown=None,
        before=[2, 1],
        after=[2],
        decoder_start=[END] * two_parts,
        ends=[END],
        banned=[VOCABULARY],
        controls=[END],
        tokenizer_size=VOCABULARY,
    )
    model = (EncoderDecoder if two_parts else DecoderOnly)(network, frame)
    shaken(model)
    if "bfloat16" in name:
        hold_in_half(network.bfloat16())
    if "lora" in name:
        add_adapters(model, 2)
    if "recomputed" in name:
        recompute(model.layers())
    return model


def tiny_model(name: str, seed: int = 0) -> Model:
    """On the CPU, and the same every time."""
    torch.manual_seed(seed)
    if name in NATIVE:
        return shaken(build_model(NATIVE[name], VOCABULARY, VOCABULARY)).eval()
    return _pretrained(name).eval()
