"""TRL's `GRPOTrainer`. Its own loop runs in a thread, and waits before each step for its turn."""

from queue import Queue
from threading import Thread
from typing import Any

import peft
import torch
from datasets import Dataset
from sacrebleu import CHRF
from serve import Round, Task, serve
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl import GRPOConfig, GRPOTrainer


class Turns(TrainerCallback):
    def __init__(self) -> None:
        self.allowed, self.finished = Queue[int](), Queue[bool]()

    def on_step_begin(self, *arguments: Any, **options: Any) -> None:
        self.allowed.get()

    def on_step_end(self, *arguments: Any, **options: Any) -> None:
        self.finished.put(True)


def _config(task: Task) -> GRPOConfig:
    """minrisk's loss and rate. Gradient checkpointing, which is on by default, would slow it."""
    return GRPOConfig(
        output_dir="trl-output",
        use_cpu=task["device"] == "cpu",
        bf16=False,
        gradient_checkpointing=False,
        disable_dropout=True,
        per_device_train_batch_size=task["amounts"][0],
        num_generations=task["samples"],
        max_completion_length=task["longest"],
        max_steps=len(task["amounts"]),
        shuffle_dataset=False,
        loss_type="grpo",
        beta=0.0,
        learning_rate=task["lr"],
        lr_scheduler_type="constant",
        max_grad_norm=1.0,
        save_strategy="no",
        report_to="none",
    )


def prepare(task: Task) -> Round:
    tokenizer, chrf, turns = AutoTokenizer.from_pretrained(task["init"]), CHRF(), Turns()
    ids = [prompt for step in task["prompts"] for prompt in step]
    prompts = tokenizer.batch_decode(ids)
    assert tokenizer(prompts)["input_ids"] == ids
    references = [line for step in task["references"] for line in step]
    mean_rewards = []

    def reward(completions: list[str], reference: list[str], **others: Any) -> list[float]:
        pairs = zip(completions, reference, strict=True)
        scores = [chrf.sentence_score(text, [line]).score / 100 for text, line in pairs]
        mean_rewards.append(sum(scores) / len(scores))
        return scores

    rank = task["rank"]
    trainer = GRPOTrainer(
        AutoModelForCausalLM.from_pretrained(task["init"], dtype=torch.float32),
        reward_funcs=reward,
        args=_config(task),
        train_dataset=Dataset.from_dict({"prompt": prompts, "reference": references}),
        processing_class=tokenizer,
        peft_config=peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear"),
        callbacks=[turns],
    )

    def train() -> None:
        try:
            trainer.train()
        finally:
            turns.finished.put(False)

    Thread(target=train, daemon=True).start()

    def update(index: int) -> float:
        turns.allowed.put(index)
        assert turns.finished.get()
        return mean_rewards[index]

    return update


serve(prepare)
