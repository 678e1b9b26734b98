"""The model families, behind the interface of `base.Model`."""

from minrisk.config.models import ModelSettings
from minrisk.models.base import Model
from minrisk.models.native.lstm import Lstm
from minrisk.models.native.transformer import Transformer


def build_model(settings: ModelSettings, source_size: int, target_size: int) -> Model:
    if settings.kind == "transformer":
        return Transformer(settings, source_size, target_size)
    return Lstm(settings, source_size, target_size)
