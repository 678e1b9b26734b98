"""Settings of the model families that minrisk trains from scratch, and their register."""

from collections.abc import Collection
from typing import ClassVar, Literal, Self, get_args

from pydantic import PositiveInt, model_validator

from minrisk.config.base import Fraction, Settings
from minrisk.errors import UserError

Tying = Literal["all", "decoder", "none"]


class TransformerSettings(Settings):
    implementation: ClassVar[str] = "minrisk.models.native.transformer:Transformer"

    kind: Literal["transformer"] = "transformer"
    encoder_layers: PositiveInt = 6
    decoder_layers: PositiveInt = 6
    width: PositiveInt = 512
    feed_forward: PositiveInt = 2048
    heads: PositiveInt = 8
    norm: Literal["pre", "post"] = "pre"
    gated: bool = False
    tie: Tying = "all"
    dropout: Fraction = 0.1
    attention_dropout: Fraction = 0.0
    activation_dropout: Fraction = 0.0

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError(f"`width` must be even, and a multiple of `heads` ({self.heads}).")
        return self

    @model_validator(mode="after")
    def _gates_follow_the_norm(self) -> Self:
        if self.gated and self.norm != "pre":
            raise ValueError("`gated` needs `norm: pre`.")
        return self


class LstmSettings(Settings):
    implementation: ClassVar[str] = "minrisk.models.native.lstm:Lstm"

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
    kind.model_fields["kind"].default: kind for kind in get_args(ModelSettings)
}


class Dropouts(Settings):
    """Rates that replace a model's own. Each family has some of them."""

    dropout: Fraction | None = None
    attention_dropout: Fraction | None = None
    activation_dropout: Fraction | None = None
    input_dropout: Fraction | None = None
    output_dropout: Fraction | None = None

    def rates(self, keys: Collection[str], family: str) -> dict[str, float]:
        """Those that were given, which must be among the family's `keys`."""
        rates: dict[str, float] = self.chosen()
        if lacking := rates.keys() - set(keys):
            own = ", ".join(key for key in Dropouts.model_fields if key in keys) or "none"
            raise UserError(f"a {family} model has no `{min(lacking)}`. Its rates: {own}.")
        return rates

    def applied_to(self, model: ModelSettings) -> ModelSettings:
        return model.model_copy(update=self.rates(type(model).model_fields, model.kind))
