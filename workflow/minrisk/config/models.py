"""Settings of the model families."""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from minrisk.config.base import Fraction, Settings

Tying = Literal["all", "decoder", "none"]


class TransformerSettings(Settings):
    kind: Literal["transformer"] = "transformer"
    encoder_layers: PositiveInt = 6
    decoder_layers: PositiveInt = 6
    width: PositiveInt = 512
    feed_forward: PositiveInt = 2048
    heads: PositiveInt = 8
    norm: Literal["pre", "post"] = "pre"
    tie: Tying = "all"
    dropout: Fraction = 0.1
    attention_dropout: Fraction = 0.0
    activation_dropout: Fraction = 0.0

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError(f"`width` must be even, and a multiple of `heads` ({self.heads}).")
        return self


class LstmSettings(Settings):
    kind: Literal["lstm"] = "lstm"
    layers: PositiveInt = 2
    embedding: PositiveInt = 512
    hidden: PositiveInt = 512
    bidirectional: bool = True
    attention: Literal["general", "dot", "concat", "none"] = "general"
    scale_scores: bool = False
    window: PositiveInt | None = None
    input_feeding: bool = True
    layer_norm: bool = False
    tie: Tying = "none"
    dropout: Fraction = 0.0
    input_dropout: Fraction = 0.0
    output_dropout: Fraction = 0.0

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.bidirectional and self.hidden % 2:
            raise ValueError("`hidden` must be even: each direction takes half.")
        if self.tie != "none" and self.embedding != self.hidden:
            raise ValueError("tied embeddings need `embedding` equal to `hidden`.")
        if self.window and self.attention == "none":
            raise ValueError("`window` needs attention.")
        return self


ModelSettings = TransformerSettings | LstmSettings
MODEL_KINDS: dict[str, type[ModelSettings]] = {
    "transformer": TransformerSettings,
    "lstm": LstmSettings,
}
