"""Memory for each weight of a large model: the slope between two random Llamas in bfloat16.

    python tests/benchmarks/weights.py [MEASURE ...]

Each measure runs in a process of its own, and is that process's peak of resident memory, mapped
files included. Saving is measured on models of a fifth the depth, as training all of a billion
weights takes 16 GB. `shards` gives each process's peak, for 1, 2 and 4 of them.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch
import transformers as hf

sys.path.insert(0, str(Path(__file__).parents[1]))
from by_hand import step
from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.objectives.means import RunningMeans
from minrisk.provenance import host_megabytes
from minrisk.run_state import RunState
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.tensors import write_tensors
from minrisk.training.job import Job, assemble
from minrisk.training.parallel import leave
from tiny_models import codec_for, transformers_folder
from toys import TOY_DATASET, write_corpora

WIDTHS = {"hidden_size": 2048, "intermediate_size": 6144}
WIDTHS |= {"num_attention_heads": 16, "num_key_value_heads": 4}
LAYERS = {"load": (10, 20), "lora": (10, 20), "decode": (10, 20), "save": (2, 4), "shards": (4,)}
GRPO = {"name": "grpo", "reward": "chrf", "kl": 0.05, "length_ratio": 0, "length_margin": 12}


def write_model(layers):
    """Returns the number of its weights."""
    tokenizer = hf.AutoTokenizer.from_pretrained(transformers_folder("chat"))
    config = hf.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=layers, **WIDTHS)
    with torch.device("meta"):
        network = hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    noise = (0.02 * torch.randn(2**24)).bfloat16()
    for weight in network.to_empty(device="cpu").parameters():
        weight.data.copy_(noise[: weight.numel()].view(weight.shape) + (weight.dim() == 1))
    for part in (tokenizer, network):
        part.save_pretrained(f"{layers}")
    return network.num_parameters()


def prepare(folder):
    write_corpora(Path("data"))
    codec = codec_for(Path(folder), Path("codec")).folder
    step("tokenize", settings=TOY_DATASET, split="train", output=Path("words"), for_subwords=codec)
    step("binarize", subwords=codec, tokenized=Path("words"), output=Path("train"))


def one_step(start, **entry):
    run = Presets().resolve(entry, "", finetuning=True, situation="pretrained")
    splits = Path("train"), Path("train")
    job = Job(run, 1, *splits, start, RunState(Path("run")), codec=Path("codec"))
    learner = assemble(job, choose_device(None))[0]
    learner.update(1, RunningMeans())
    return learner


def megabytes(measure, start):
    if measure == "lora":
        one_step(start, objective=GRPO, lora=16, batch_sentences=4)
    elif measure == "shards":
        processes = one_step(start, objective="mle", batch_sentences=4, shard=True).processes
        peak = host_megabytes()
        processes.close()
        return peak
    elif measure == "save":
        tensors = one_step(start, objective="mle", batch_sentences=1).tensors()
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
        before = psutil.Process().memory_info().rss / 2**20
        write_tensors(Path("checkpoint"), tensors)
        return host_megabytes() - before
    else:
        codec = Codec(Path("codec"))
        model = load_pretrained(start, codec.frame, None).to(choose_device(None))
        if measure == "decode":
            sources = Sequences.of([codec.source.encode("eins zwei.")] * 4)
            ModelFolder(model, None, codec, Decoding()).translate(sources, Decoding())
    return host_megabytes()


def measured(measure, layers, processes=1):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    launcher = [*torchrun, f"--nproc-per-node={processes}", "--"] * (processes > 1)
    command = [sys.executable, *launcher, Path(__file__).resolve(), "--one", measure, str(layers)]
    return list(map(json.loads, subprocess.check_output(command, text=True).split()))


def main(measures):
    weights = {x: write_model(x) for x in sorted({x for name in measures for x in LAYERS[name]})}
    prepare(str(min(weights)))
    for name in measures:
        if name == "shards":
            peaks = {n: max(measured(name, *LAYERS[name], n)) for n in (1, 2, 4)}
            print(f"{weights[LAYERS[name][0]]:,} weights: MB in each of so many processes: {peaks}")
            continue
        (small, large), peaks = LAYERS[name], [measured(name, x)[0] for x in LAYERS[name]]
        slope = (peaks[1] - peaks[0]) * 2**20 / (weights[large] - weights[small])
        print(f"{name}: {slope:.2f} bytes a weight; {peaks[1]:,.0f} MB for {weights[large]:,}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        os.write(1, f"{megabytes(sys.argv[2], Path(sys.argv[3]))}\n".encode())
        leave(0)
    else:
        with TemporaryDirectory() as scratch:
            os.chdir(scratch)
            main(sys.argv[1:] or list(LAYERS))
