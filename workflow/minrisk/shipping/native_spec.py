"""Describes a native Transformer to CTranslate2."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from minrisk.data.codec import Codec
from minrisk.data.lengths import MAX_SOURCE_PIECES, LengthLimits
from minrisk.models.native.transformer import Layer, Transformer, sinusoids
from minrisk.shipping.exported import END_TOKEN, UNKNOWN_TOKEN, runtime, vocabulary

POSITIONS = int(LengthLimits().of_outputs(np.array(MAX_SOURCE_PIECES + 1))) + 1


def _array(tensor: Tensor) -> Any:
    return tensor.detach().numpy()


def _fill_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _fill_layer(spec: Any, layer: Layer) -> None:
    own, inner = layer.self_attention, layer.feed_forward
    sublayers: list[tuple[Any, Any, list[Any]]] = [
        (spec.self_attention, spec.self_attention.linear, [own.project, own.output])
    ]
    if hasattr(layer, "source_attention"):
        read = layer.source_attention
        linears = [read.query, read.project, read.output]
        sublayers.append((spec.attention, spec.attention.linear, linears))
    sublayers.append((spec.ffn, [spec.ffn.linear_0, spec.ffn.linear_1], [inner[0], inner[-1]]))
    for (sublayer, specs, linears), norm in zip(sublayers, layer.norms, strict=True):
        _fill_norm(sublayer.layer_norm, norm)
        for part, linear in zip(specs, linears, strict=True):
            part.weight, part.bias = _array(linear.weight), _array(linear.bias)


def _spec(model: Transformer) -> Any:
    depths = len(model.encoder.layers), len(model.decoder.layers)
    pre_norm = model.encoder.layers[0].pre_norm
    spec = runtime().specs.TransformerSpec.from_config(depths, model.heads, pre_norm=pre_norm)
    for half, stack in ((spec.encoder, model.encoder), (spec.decoder, model.decoder)):
        half.position_encodings.encodings = _array(sinusoids(POSITIONS, model.width, model.device))
        if pre_norm:
            _fill_norm(half.layer_norm, stack.norm)
        for part, layer in zip(half.layer, stack.layers, strict=True):
            _fill_layer(part, layer)
    spec.encoder.embeddings[0].weight = _array(model.embeddings.table("source"))
    spec.decoder.embeddings.weight = _array(model.embeddings.table("target"))
    spec.decoder.projection.weight = _array(model.output_table)
    config = spec.config
    config.bos_token = config.eos_token = config.decoder_start_token = END_TOKEN
    config.unk_token, config.add_source_eos = UNKNOWN_TOKEN, True
    return spec


def save_native(model: Transformer, codec: Codec, precision: str, folder: Path) -> None:
    spec = _spec(model)
    spec.register_source_vocabulary(vocabulary(codec.source))
    spec.register_target_vocabulary(vocabulary(codec.target))
    spec.validate()
    spec.optimize(quantization=precision)
    spec.save(str(folder))
