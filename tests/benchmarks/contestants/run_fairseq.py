"""fairseq's own training step and search, on batches that are ready as tensors."""

import dataclasses
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from serve import Round, Task, serve

# fairseq and its hydra have dataclasses as defaults, which since Python 3.11 must be hashable.
with patch("dataclasses.dataclass", partial(dataclasses.dataclass, unsafe_hash=True)):
    from fairseq import options
    from fairseq.data import Dictionary, LanguagePairDataset
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf
    from fairseq.tasks.translation import TranslationTask
    from fairseq.trainer import Trainer


def _model_flags(size: dict[str, Any]) -> str:
    if size["kind"] == "lstm":
        return f"""--arch lstm --encoder-bidirectional --dropout {size["dropout"]}
            --encoder-layers {size["layers"]} --decoder-layers {size["layers"]}
            --encoder-embed-dim {size["embedding"]} --decoder-embed-dim {size["embedding"]}
            --encoder-hidden-size {size["hidden"] // 2} --decoder-hidden-size {size["hidden"]}
            --decoder-out-embed-dim {size["hidden"]}"""
    stacks = (
        f"""--{stack}-layers {size[f"{stack}_layers"]} --{stack}-embed-dim {size["width"]}
        --{stack}-ffn-embed-dim {size["feed_forward"]} --{stack}-attention-heads {size["heads"]}
        --{stack}-normalize-before"""
        for stack in ("encoder", "decoder")
    )
    return (
        f"--arch transformer --share-all-embeddings --dropout {size['dropout']} {' '.join(stacks)}"
    )


def _config(task: Task) -> Any:
    flags = f"""unused {_model_flags(task["model"])} {"--cpu" * (task["device"] == "cpu")}
        --criterion label_smoothed_cross_entropy --label-smoothing 0.1
        --optimizer adam --lr 1e-4 --clip-norm 1"""
    arguments = options.parse_args_and_arch(options.get_training_parser(), flags.split())
    return convert_namespace_to_omegaconf(arguments)


def _batch(sources: list[list[int]], targets: list[list[int]], words: Dictionary) -> dict[str, Any]:
    src, tgt = ([torch.tensor([*ids, words.eos()]) for ids in side] for side in (sources, targets))
    sizes = [list(map(len, side)) for side in (src, tgt)]
    pairs = LanguagePairDataset(src, sizes[0], words, tgt or None, sizes[1] or None, words)
    return pairs.collater([pairs[index] for index in range(len(pairs))])


def prepare(task: Task) -> Round:
    config, words = _config(task), Dictionary()
    for index in range(len(words), task["vocabulary"]):
        words.add_symbol(f"w{index}")
    translation = TranslationTask(config.task, words, words)
    model = translation.build_model(config.model)
    # The count includes a second copy of the encoder's layers, which training does not touch.
    print("parameters", sum(weight.numel() for weight in model.parameters()))
    batches = [_batch(*batch, words) for batch in task["batches"]]
    if not task["beam"]:
        trainer = Trainer(config, translation, model, translation.build_criterion(config.criterion))

        def update(index: int) -> None:
            with torch.autocast(task["device"], torch.bfloat16, task["precision"] == "bfloat16"):
                trainer.train_step([batches[index]])

        return update

    model.load_state_dict(model.state_dict())  # only a loaded encoder takes the fused path
    model.to(task["device"]).prepare_for_inference_(config)
    config.generation.beam = task["beam"]
    config.generation.min_len = config.generation.max_len_b = task["steps"] - 1  # and then the end
    generator = translation.build_generator([model], config.generation)

    def search(index: int) -> None:
        inputs = {name: x.to(task["device"]) for name, x in batches[index]["net_input"].items()}
        found = translation.inference_step(generator, [model], {"net_input": inputs})
        assert {len(best[0]["tokens"]) for best in found} == {task["steps"]}

    return search


serve(prepare)
