"""The sizes in some published models' config.json. Run it for the table of docs/pretrained.md."""

import transformers as hf

from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.planning.sizes import CARDS, GIGABYTE, decoding_need, size_of_config, training_need


def _decoder(kind, width, inner, layers, heads, key_heads, vocabulary, dtype, **others):
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers}
    sizes |= {"num_attention_heads": heads, "num_key_value_heads": key_heads}
    return kind(**sizes, vocab_size=vocabulary, dtype=dtype, **others)


def _nllb(width, inner, layers):
    each = {"layers": layers, "attention_heads": 16, "ffn_dim": inner}
    sizes = {f"{half}_{key}": x for half in ("encoder", "decoder") for key, x in each.items()}
    return hf.M2M100Config(vocab_size=256206, d_model=width, dtype="float32", **sizes)


CONFIGS = {
    "NLLB-600M": _nllb(1024, 4096, 12),
    "NLLB-3.3B": _nllb(2048, 8192, 24),
    "Qwen2.5-7B": _decoder(hf.Qwen2Config, 3584, 18944, 28, 28, 4, 152064, "bfloat16"),
    "Llama-3.1-8B": _decoder(hf.LlamaConfig, 4096, 14336, 32, 32, 8, 128256, "bfloat16"),
    "Gemma-3-12B, its text model": _decoder(
        hf.Gemma3TextConfig, 3840, 15360, 48, 16, 8, 262208, "bfloat16", head_dim=256
    ),
}
MOST_CARDS = 32


def run_of(**entry):
    return Presets().resolve(entry, "", finetuning=True, situation="pretrained")


def _cards(size, **entry):
    """The fewest of each kind."""

    def fits(count, card):
        run = run_of(**entry, gpus=count, shard=True)
        return training_need(size, run).card <= card * GIGABYTE

    counts = [2**n for n in range(MOST_CARDS.bit_length())]
    return " / ".join(str(next((n for n in counts if fits(n, x)), "no")) for x in CARDS)


def table():
    rows = ["| Model | Published in | Decoding | With `lora` | Cards with `lora` | Cards without |"]
    rows.append("|---|---|--:|--:|--:|--:|")
    for name, config in CONFIGS.items():
        size, grpo = size_of_config(config), {"name": "grpo", "kl": 0.05}
        needs = (
            decoding_need(size, Decoding()),
            training_need(size, run_of(objective=grpo, lora=16)),
        )
        cells = [
            name,
            str(config.dtype).removeprefix("torch."),
            *(f"{x.card / GIGABYTE:.0f} GB" for x in needs),
        ]
        cells += [_cards(size, objective=grpo, lora=16), _cards(size, objective=grpo)]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(table())
