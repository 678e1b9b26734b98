"""Tiny models, batches and corpora that the tests share."""

import itertools
import random
import re
from pathlib import Path

import numpy as np
import torch

from minrisk import Loss
from minrisk.config.models import LstmSettings, TransformerSettings
from minrisk.config.presets import Presets
from minrisk.data.batching import Batch
from minrisk.data.pairs import Pairs
from minrisk.data.pretrained.frame import Frame
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.models import build_model
from minrisk.models.pretrained.decoder_only import DecoderOnly
from minrisk.objectives import build_objective
from minrisk.objectives.made_up import IDS_ONLY

TRANSFORMER = {
    **{"kind": "transformer", "encoder_layers": 2, "decoder_layers": 2},
    **{"width": 8, "feed_forward": 16, "heads": 2},
}
LSTM = {"kind": "lstm", "layers": 2, "embedding": 6, "hidden": 8}
MODELS = {
    "pre-norm": TransformerSettings(**TRANSFORMER),
    "post-norm": TransformerSettings(**TRANSFORMER, norm="post", tie="none"),
    "gated": TransformerSettings(**TRANSFORMER, gated=True),
    "general": LstmSettings(**LSTM),
    "dot-unfed": LstmSettings(**LSTM, attention="dot", input_feeding=False),
    "concat": LstmSettings(**LSTM, attention="concat"),
    "local": LstmSettings(**LSTM, window=1),
    "plain": LstmSettings(**LSTM, attention="none", bidirectional=False),
    "layer-norm": LstmSettings(**LSTM, layer_norm=True, input_dropout=0.2, output_dropout=0.2),
}
EVERY_MODEL = [*MODELS, "chat"]
PLAIN_MRT = {"name": "mrt", "reward": "bleu", "samples": 5, "epsilon": 0}  # it needs only ids
# At least one of each kind, with the settings that take the most of its paths. MIXER is halfway.
OBJECTIVES = {
    "mle": {"name": "mle"},
    "rdrop": {"name": "rdrop"},
    "self-training": {"name": "self-training", "self_training": 2},
    "mrt": {**PLAIN_MRT, "samples": 3, "mle_weight": 0.001, "add_reference": True},
    "mrt-beam": {**PLAIN_MRT, "samples": 3, "candidates": "beam"},
    "reinforce": {"name": "reinforce", "samples": 2, "baseline": "greedy", "shaping": True},
    "mixer": {"name": "mixer", "start": 0, "end": 4},
    "grpo": {"name": "grpo", "reward": "gleu", "samples": 3, "kl": 0.1, "updates": 2, "top_k": 5},
    "dpo": {"name": "dpo", "reward": "gleu", "samples": 3, "temperature": 1.5},
    "cpo": {"name": "cpo", "reward": "gleu", "samples": 3, "epsilon": 0},
    "best-of-n": {"name": "best-of-n", "reward": "gleu", "samples": 3, "rank": "mbr"},
    "sac": {"name": "sac", "reward": "gleu", "critic_width": 8, "kl": 0.1},
    "diversity": {"name": "diversity", "samples": 2, "kl": 0.1},
    "distil": {"name": "distil", "teacher": "big", "samples": 2, "forward_kl": 0.3, "kl": 0.1},
    "own": {"name": "toys:Weighted", "samples": 3},
}


class Weighted(Loss):
    """A user's loss that takes all that the interface offers."""

    reads_start = True

    def __init__(self):
        super().__init__()
        self.baseline = torch.nn.Parameter(torch.tensor(0.7))

    def forward(self, group):
        moved = (group.token_log_probs - group.start_token_log_probs).sum(1) / group.lengths
        return ((group.rewards - self.baseline) * (moved + group.step)).square().mean()


def objective_of(entry, compute, model, codec=IDS_ONLY, teacher=None):
    """As a config gives it, without dropout. Only `distil` takes the teacher."""
    run = Presets().resolve({"objective": entry | {"dropout": False}}, "", finetuning=True)
    return build_objective(run.objective, compute, model, codec, teacher if run.teacher else None)


def _chat_model(vocabulary):
    """GPT-2's layers, since those of later families round to float32."""
    import transformers

    sizes = {"n_embd": 8, "n_layer": 2, "n_head": 2, "bos_token_id": END, "eos_token_id": END}
    network = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=vocabulary, **sizes))
    ids = {"before": [2, 1], "after": [2], "ends": [END], "controls": [END], "unknown": None}
    ids |= {"decoder_start": [], "language_tokens": [], "banned": []}
    return DecoderOnly(
        network, Frame(prompt="", space_before=False, tokenizer_size=vocabulary, **ids)
    )


def toy_model(name="pre-norm", vocabulary=7, seed=0):
    """In double precision, with weights far enough from their start to tell inputs apart."""
    torch.manual_seed(seed)
    is_chat = name == "chat"
    model = (
        _chat_model(vocabulary) if is_chat else build_model(MODELS[name], vocabulary, vocabulary)
    )
    model.double().eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.3 * torch.randn_like(weight)
    return model


def sentences(lengths, vocabulary=7, seed=0):
    generator = np.random.default_rng(seed)
    return Sequences.of([[*generator.integers(1, vocabulary, n - 1), END] for n in lengths])


def pairs_of(sources, targets):
    return Pairs(sources, targets, np.arange(len(sources)))


def batch_of(sources, targets, step=1, seed=1):
    lines = np.arange(len(sources))
    return Batch(sources, targets, lines, seed, step, len(targets.tokens), len(targets))


def token_log_probs(model, source, target):
    """The plain formula, with autograd: one sentence, no sharing, no chunks."""
    memory = model.encode(Sequences.of([source]))
    states = model.decode(memory, Sequences.of([target]), np.array([0]))
    return model.logits(states).log_softmax(1)[range(len(target)), list(target)]


def all_outputs(vocabulary, limit, unfinished=False):
    """Every sentence of up to `limit` tokens and, if asked, every one cut off at the limit."""
    words = range(1, vocabulary)
    ended = [[*body, END] for n in range(limit) for body in itertools.product(words, repeat=n)]
    cut = [list(body) for body in itertools.product(words, repeat=limit)] if unfinished else []
    return ended + cut


def take_gradient(*modules):
    weights = [x for module in modules for x in module.parameters() if x.requires_grad]
    parts = [torch.zeros_like(x) if x.grad is None else x.grad for x in weights]
    for module in modules:
        module.zero_grad()
    return torch.cat([part.flatten() for part in parts])


NUMBERS = dict(
    zip(
        "eins zwei drei vier fünf sechs sieben acht".split(),
        "one two three four five six seven eight".split(),
        strict=True,
    )
)


def write_corpus(prefix, pairs, seed, unseen=False):
    """Rising German number words and their translations, with slips that no model can learn.

    There are only 255 such lines. `unseen` ones say their first word twice, as no other does.
    """
    generator = random.Random(seed)
    lines = [
        [word for word in NUMBERS if generator.random() < 0.6] or ["eins"] for _ in range(pairs)
    ]
    if unseen:
        lines = [[line[0], *line] for line in lines]
    prefix.parent.mkdir(parents=True, exist_ok=True)
    for language, translate in (
        ("de", str),
        ("en", lambda x: NUMBERS[x] if generator.random() < 0.95 else "many"),
    ):
        text = "".join(" ".join(map(translate, line)) + ".\n" for line in lines)
        prefix.with_name(f"{prefix.name}.{language}").write_text(text, encoding="utf-8")


def write_pairs(prefix, pairs, languages=("de", "en")):
    """A line feed or a NUL would not be a line of UTF-8 text, so they become spaces."""
    for language, lines in zip(languages, zip(*pairs, strict=True), strict=True):
        text = "".join(re.sub("[\n\0]", " ", line) + "\n" for line in lines)
        Path(f"{prefix}.{language}").write_bytes(text.encode())


TOY_DATASET = {
    **{"source": "de", "target": "en"},
    **{"train": "data/train", "valid": "data/valid", "tests": {"news": "data/news"}},
    "subwords": {"size": 60},
}
TOY_RUN = {
    "model": {"name": "transformer-tiny", "encoder_layers": 1, "decoder_layers": 1}
    | {"width": 32, "feed_forward": 64},
    **{"steps": 200, "batch_tokens": 200, "lr": 0.01, "save_every": 10},
}


def write_corpora(folder):
    for seed, (name, pairs) in enumerate((("train", 400), ("valid", 20), ("news", 30))):
        write_corpus(folder / name, pairs, seed)
