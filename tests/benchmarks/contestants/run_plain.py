"""GRPO for an encoder-decoder, as one would write it on transformers' `generate` and peft."""

import peft
import torch
from sacrebleu import CHRF
from serve import Round, Task, padded, serve
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def prepare(task: Task) -> Round:
    tokenizer, chrf = AutoTokenizer.from_pretrained(task["init"]), CHRF()
    network = AutoModelForSeq2SeqLM.from_pretrained(task["init"], dtype=torch.float32)
    rank, samples, device = task["rank"], task["samples"], task["device"]
    adapters = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    model = peft.get_peft_model(network, adapters).to(device).eval()
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(trained, task["lr"], fused=True)

    def advantages_of(rewards: torch.Tensor) -> torch.Tensor:
        groups = rewards.view(-1, samples)
        return ((groups - groups.mean(1, True)) / (groups.std(1, keepdim=True) + 1e-4)).flatten()

    def update(index: int) -> float:
        ids = padded(task["prompts"][index], tokenizer.pad_token_id, device)[0]
        mask = (ids != tokenizer.pad_token_id).long()
        drawn = model.generate(
            input_ids=ids,
            attention_mask=mask,
            do_sample=True,
            top_k=0,
            num_return_sequences=samples,
            max_new_tokens=task["longest"],
        )
        texts = tokenizer.batch_decode(drawn, skip_special_tokens=True)
        scores = [
            chrf.sentence_score(text, [task["references"][index][row // samples]]).score / 100
            for row, text in enumerate(texts)
        ]
        rewards, targets = torch.tensor(scores, device=device), drawn[:, 1:]
        logits = model(
            input_ids=ids.repeat_interleave(samples, 0),
            attention_mask=mask.repeat_interleave(samples, 0),
            decoder_input_ids=drawn[:, :-1],
            use_cache=False,
        ).logits
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), reduction="none"
        ).view_as(targets)
        real = targets != tokenizer.pad_token_id
        optimizer.zero_grad()
        (advantages_of(rewards) * (losses * real).sum(1) / real.sum(1)).mean().backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        return float(rewards.mean())

    return update


serve(prepare)
