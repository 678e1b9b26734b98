"""JoeyNMT's own training step and search, on batches that are ready as tensors."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from joeynmt.batch import Batch
from joeynmt.config import parse_train_args
from joeynmt.model import build_model
from joeynmt.search import search
from joeynmt.training import TrainManager
from joeynmt.vocabulary import Vocabulary
from serve import Round, Task, padded, serve

PAD, START, END, SPECIALS = 1, 2, 3, 4
SYMBOLS = SimpleNamespace(
    **{"unk_token": "<unk>", "pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"},
    **{"unk_id": 0, "pad_id": PAD, "bos_id": START, "eos_id": END},
    **{"sep_token": None, "lang_tags": []},
)


def _model_settings(size: dict[str, Any]) -> dict[str, Any]:
    if size["kind"] == "lstm":
        stack = {"type": "recurrent", "rnn_type": "lstm", "num_layers": size["layers"]}
        stack["dropout"] = size["dropout"]
        stack["embeddings"] = {"embedding_dim": size["embedding"], "dropout": 0.0}
        decoder = {"attention": "luong", "input_feeding": True, "init_hidden": "last"}
        return {
            "encoder": {**stack, "hidden_size": size["hidden"] // 2, "bidirectional": True},
            "decoder": {**stack, "hidden_size": size["hidden"], **decoder},
        }
    stack = {
        "type": "transformer",
        "num_layers": size["encoder_layers"],
        "num_heads": size["heads"],
        "hidden_size": size["width"],
        "ff_size": size["feed_forward"],
        "layer_norm": "pre",
        "dropout": size["dropout"],
        "embeddings": {"embedding_dim": size["width"], "scale": True},
    }
    return {"encoder": stack, "decoder": stack, "tied_embeddings": True, "tied_softmax": True}


def _batch(sources: list[list[int]], targets: list[list[int]], device: torch.device) -> Batch:
    src, lengths = padded([[*ids, END] for ids in sources], PAD, "cpu")
    trg = padded([[START, *ids, END] for ids in targets], PAD, "cpu")[0] if targets else None
    return Batch(src, lengths, None, trg, None, torch.arange(len(src)), device, PAD, END)


def prepare(task: Task) -> Round:
    words = Vocabulary([f"w{index}" for index in range(SPECIALS, task["vocabulary"])], SYMBOLS)
    device = torch.device(task["device"])
    model = build_model(_model_settings(task["model"]), words, words).to(device)
    print("parameters", sum(weight.numel() for weight in model.parameters()))
    batches = [_batch(*batch, device) for batch in task["batches"]]
    if beam := task["beam"]:
        steps = task["steps"]
        model.eval()
        return lambda index: search(model, batches[index], steps, beam, 1, min_output_length=steps)

    model.loss_function = ("crossentropy", 0.1)
    settings = {"batch_size": 1, "optimizer": "adam", "learning_rate": 1e-4, "clip_grad_norm": 1.0}
    settings["scheduling"] = "warmupinversesquareroot"
    autocast = {"device_type": device.type, "dtype": torch.bfloat16}
    autocast["enabled"] = task["precision"] == "bfloat16"
    trainer = TrainManager(
        0, model, Path("joeynmt-model"), device, 0, 0, autocast, 0, parse_train_args(settings)
    )
    trainer.scaler = None  # bfloat16 needs no loss scaling

    def update(index: int) -> None:
        trainer._train_step(batches[index])
        trainer.clip_grad_fun(parameters=model.parameters())
        trainer.optimizer.step()
        model.zero_grad()

    return update


serve(prepare)
