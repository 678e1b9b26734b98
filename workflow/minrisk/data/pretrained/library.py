"""Opens a folder's parts through transformers, without running any code that the folder holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from minrisk.errors import UserError
from minrisk.extras import require_pretrained

SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@cache
def library() -> Any:
    require_pretrained("a pretrained model")
    import transformers

    transformers.utils.logging.set_verbosity_error()
    transformers.utils.logging.disable_progress_bar()
    return transformers


@contextmanager
def opening(part: str, name: object) -> Iterator[Any]:
    """Yields the library. It and its backends raise errors of many kinds for a faulty file."""
    transformers = library()
    try:
        yield transformers
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, and minrisk runs none that comes with a model"
        elif "weights_only" in str(error):
            cause = "its pickle holds more than weights, and loading it could run code"
        raise UserError(f"{name}: could not load its {part}: {cause}") from None


def load_tokenizer(folder: Path, name: object = None) -> Any:
    with opening("tokenizer", name or folder) as transformers:
        return transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)


def load_config(folder: Path, name: object = None) -> Any:
    with opening("config.json", name or folder) as transformers:
        return transformers.AutoConfig.from_pretrained(folder, **SAFELY)


def load_generation_config(folder: Path) -> Any:
    with opening("generation_config.json", folder) as transformers:
        own = (folder / "generation_config.json").exists()
        file = "generation_config.json" if own else "config.json"
        return transformers.GenerationConfig.from_pretrained(folder, file, local_files_only=True)


def network_class(config: Any) -> Any:
    hf = library()
    return hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM


def layers_of(network: Any) -> list[Any]:
    """Its repeated blocks, which are sharded and recomputed one at a time."""
    from transformers.modeling_layers import GradientCheckpointingLayer

    return [part for part in network.modules() if isinstance(part, GradientCheckpointingLayer)]
