"""The model families, behind the interface of `base.Model`."""

import pkgutil

from minrisk.config.models import ModelSettings
from minrisk.errors import UserError
from minrisk.models.base import Model


def build_model(settings: ModelSettings, source_size: int, target_size: int) -> Model:
    """A native model with new weights."""
    try:
        model: Model = pkgutil.resolve_name(settings.implementation)(
            settings, source_size, target_size
        )
    except RuntimeError as error:
        if "allocate" not in str(error):
            raise
        sizes = {name: x for name, x in settings.model_dump().items() if type(x) is int}
        named = ", ".join(f"{name}: {size}" for name, size in sizes.items())
        raise UserError(f"the model does not fit in memory. Lower its sizes ({named}).") from None
    return model
