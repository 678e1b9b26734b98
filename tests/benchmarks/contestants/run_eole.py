"""eole's own training step and search, on batches that are ready as tensors."""

from pathlib import Path
from typing import Any

import torch
from eole.config.run import PredictConfig, TrainConfig
from eole.models.model import get_model_class
from eole.models.model_saver import build_model_saver
from eole.predict import build_predictor
from eole.train_single import TrainingInitializer
from eole.trainer import build_trainer
from eole.utils import Statistics
from eole.utils.optimizers import Optimizer
from serve import Round, Task, padded, serve

PAD, START, END, SPECIALS = 1, 2, 3, 4


def _model_settings(size: dict[str, Any]) -> dict[str, Any]:
    if size["kind"] == "lstm":
        stack = {"layers": size["layers"], "hidden_size": size["hidden"], "rnn_type": "LSTM"}
        return {
            "architecture": "rnn",
            "hidden_size": size["hidden"],
            "input_feed": 1,
            "embeddings": {"word_vec_size": size["embedding"], "position_encoding_type": None},
            "encoder": {"encoder_type": "brnn", **stack},
            "decoder": {"decoder_type": "rnn", "global_attention": "general", **stack},
        }
    return {
        "architecture": "transformer",
        "layers": size["encoder_layers"],
        "hidden_size": size["width"],
        "heads": size["heads"],
        "transformer_ff": size["feed_forward"],
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": size["width"]},
    }


def _config(task: Task) -> TrainConfig:
    words = Path("eole.vocabulary")
    words.write_text("".join(f"w{index}\t1\n" for index in range(SPECIALS, task["vocabulary"])))
    return TrainConfig(
        data={"corpus": {"path_src": str(words), "path_tgt": str(words)}},
        src_vocab=str(words),
        share_vocab=True,
        src_vocab_size=task["vocabulary"],
        vocab_size_multiple=1,
        model=_model_settings(task["model"]),
        training={
            "model_path": "eole-model",
            "gpu_ranks": [0] if task["device"] == "cuda" else [],
            "compute_dtype": "bf16" if task["precision"] == "bfloat16" else "fp32",
            "self_attn_backend": "pytorch",
            "optim": "adam",
            "learning_rate": 1e-4,
            "max_grad_norm": 1.0,
            "label_smoothing": 0.1,
            "normalization": "tokens",
            "dropout": [task["model"]["dropout"]],
            "attention_dropout": [0.0],
            "param_init_method": "xavier_uniform",
        },
    )


def _batch(sources: list[list[int]], targets: list[list[int]], device: str) -> dict[str, Any]:
    src, srclen = padded([[*ids, END] for ids in sources], PAD, device)
    batch = {"src": src, "srclen": srclen, "images": None, "prefix_len": None}
    if targets:
        batch["cid"], batch["cid_line_number"] = ["corpus"] * len(src), list(range(len(src)))
        batch["tgt"], batch["tgtlen"] = padded([[START, *y, END] for y in targets], PAD, device)
    return batch


def prepare(task: Task) -> Round:
    context = TrainingInitializer(_config(task)).initialize()
    config, vocabs, gpu = context.config, context.vocabs, 0 if task["device"] == "cuda" else -1
    model = get_model_class(config.model).for_training(
        config.model, vocabs, config.training, metadata=None, device_id=gpu
    )
    print("parameters", sum(weight.numel() for weight in model.parameters()))
    optimizer = Optimizer.from_config(model, config, metadata=None)
    batches = [_batch(*batch, task["device"]) for batch in task["batches"]]
    if not task["beam"]:
        trainer = build_trainer(config, gpu, model.train(), vocabs, optimizer)
        return lambda index: trainer._train_step(
            [batches[index]], int(batches[index]["tgtlen"].sum()), Statistics(), Statistics()
        )

    build_model_saver(config, model, vocabs, optimizer, gpu, context.transforms).save(1)
    settings = PredictConfig(
        model_path="eole-model",
        src="eole.vocabulary",
        gpu_ranks=config.training.gpu_ranks,
        compute_dtype="fp32",
        self_attn_backend="pytorch",
        beam_size=task["beam"],
        top_k=int(task["beam"] == 1),  # this selects its greedy search
        min_length=task["steps"],
        max_length=task["steps"],
        max_length_ratio=0,
    )
    predictor = build_predictor(settings, gpu)

    @torch.inference_mode()
    def search(index: int) -> None:
        found = predictor.predict_batch(batches[index], attn_debug=False)["predictions"]
        assert {len(best[0]) for best in found} == {task["steps"]}

    return search


serve(prepare)
