"""CTranslate2's search, on a Transformer of the same size with random weights."""

import sys
from pathlib import Path

import ctranslate2
import numpy as np
from ctranslate2.specs import TransformerSpec
from serve import Round, Task, serve


def _save(task: Task, folder: Path) -> list[str]:
    size, random = task["model"], np.random.default_rng(0)
    width, inner = size["width"], size["feed_forward"]
    spec = TransformerSpec.from_config(size["encoder_layers"], size["heads"])

    def fill(layer: object, outputs: int, inputs: int) -> None:
        layer.weight = random.standard_normal((outputs, inputs), np.float32) * inputs**-0.5

    norms = [spec.encoder.layer_norm, spec.decoder.layer_norm]
    for layer in (*spec.encoder.layer, *spec.decoder.layer):
        parts = [(layer.self_attention, [(3 * width, width), (width, width)])]
        if layer in spec.decoder.layer:
            parts.append((layer.attention, [(width, width), (2 * width, width), (width, width)]))
        for attention, shapes in parts:
            for linear, shape in zip(attention.linear, shapes, strict=True):
                fill(linear, *shape)
        fill(layer.ffn.linear_0, inner, width)
        fill(layer.ffn.linear_1, width, inner)
        norms += [layer.ffn.layer_norm, *(attention.layer_norm for attention, _ in parts)]
    for norm in norms:
        norm.gamma, norm.beta = np.ones(width, np.float32), np.zeros(width, np.float32)
    for table in (*spec.encoder.embeddings, spec.decoder.embeddings, spec.decoder.projection):
        fill(table, task["vocabulary"], width)
    words = ["<unk>", "<blank>", "<s>", "</s>", *map(str, range(4, task["vocabulary"]))]
    spec.register_source_vocabulary(words)
    spec.register_target_vocabulary(words)
    spec.validate()
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))
    return words


def prepare(task: Task) -> Round:
    folder = Path(sys.argv[1]).with_suffix("")  # its own, as several start at once
    words, steps = _save(task, folder), task["steps"]
    translator = ctranslate2.Translator(
        str(folder),
        task["device"],
        compute_type=task["precision"],
        inter_threads=task["workers"],
        intra_threads=task["threads"] // task["workers"],
    )
    batches = [[[words[i] for i in (*ids, 3)] for ids in batch[0]] for batch in task["batches"]]

    def search(index: int) -> None:
        found = translator.translate_batch(
            batches[index],
            max_batch_size=task["batch_tokens"],
            batch_type="tokens",
            beam_size=task["beam"],
            min_decoding_length=steps,
            max_decoding_length=steps,
        )
        assert {len(result.hypotheses[0]) for result in found} == {steps}

    return search


serve(prepare)
