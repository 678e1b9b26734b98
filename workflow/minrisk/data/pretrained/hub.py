"""Fetches a model's files from a folder, the mirror or the Hugging Face hub."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from minrisk.config.starts import Start
from minrisk.data.pretrained.library import load_config
from minrisk.errors import UserError
from minrisk.extras import require_pretrained
from minrisk.storage import link, sha256, write_json

ORIGIN = "origin.json"
# Settings and tokenizers. No file of code is ever copied.
SMALL_FILES = ["*.json", "*.jinja", "*.model", "*.spm", "*.txt"]
SAFETENSORS, PICKLES = "model*.safetensors", "pytorch_model*.bin"
# What decides a model's output. Notes, scores and logs beside it do not.
DEFINING_FILES = (
    *("*.safetensors", "*model*.bin", "*.ckpt", "*.index.json", "model.json", "modules.json"),
    *("*config*.json", "hparams.yaml", "tokenizer*", "*vocab*", "merges.txt", "bpe.codes"),
    *("*tokens*.json", "chat_template*", "*.model", "*.spm", "codec/*"),
)


def weight_files(folder: Path) -> list[Path]:
    """Those of a transformers model, with the index of any shards."""
    kind = SAFETENSORS if any(folder.glob(SAFETENSORS)) else PICKLES
    return sorted([*folder.glob(kind), *folder.glob(f"{kind}.index.json")])


def model_files(folder: Path) -> list[Path]:
    """The files that make up a minrisk or transformers model folder."""
    if (folder / "model.json").exists():
        return sorted(x for x in folder.rglob("[!.]*") if x.is_file() and x.name != "sweep.json")
    weights = sorted(folder.glob(SAFETENSORS)) or sorted(folder.glob(PICKLES))
    return weights + sorted(x for pattern in SMALL_FILES for x in folder.glob(pattern))


def defining_files(files: list[Path]) -> list[Path]:
    return [file for file in files if any(map(file.match, DEFINING_FILES))]


def from_hub(start: Start, beside: Sequence[str] = (), ignored: Sequence[str] = ("*/*",)) -> Path:
    """The snapshot in the hub's cache, whose name is its commit. `beside` names further files."""
    require_pretrained(f"the model {start.pretrained}")
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    disable_progress_bars()
    name = start.pretrained
    try:
        for weights in (SAFETENSORS, PICKLES):
            folder = Path(
                snapshot_download(
                    name,
                    revision=start.revision,
                    allow_patterns=[*SMALL_FILES, *beside, weights, f"*/{weights}"],
                    ignore_patterns=list(ignored),
                )
            )
            if any(folder.glob(weights)):
                break
    except errors.GatedRepoError:
        raise UserError(
            f"{name} is a gated model. Accept its terms at https://huggingface.co/{name}, then "
            "run `hf auth login` or set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise UserError(f"{name} has no revision '{start.revision}'.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise UserError(
            f"'{name}' is neither a folder nor a model on the Hugging Face hub. Check its "
            "spelling. A private model needs `hf auth login` or HF_TOKEN."
        ) from None
    except Exception as error:  # the hub's own errors, and those of its HTTP library
        cause = " ".join(str(error.__cause__ or error).split("\n")[0].split())
        raise UserError(
            f"could not get the model {name} from the Hugging Face hub: {cause.rstrip('.')}. Check "
            f"its name. Without a network, put its files in the folder {name} under `mirror`."
        ) from None
    return folder


def _local_folder(start: Start, mirror: Path | None) -> Path | None:
    in_mirror = mirror and (mirror / start.pretrained).is_dir() and not start.revision
    return start.folder or (mirror / start.pretrained if mirror and in_mirror else None)


@cache
def find_config(start: Start, mirror: Path | None, may_download: bool) -> Path | None:
    """The folder of a model's config.json. None if it is not to be had, as fetching will say."""
    if folder := _local_folder(start, mirror):
        return folder
    from huggingface_hub import hf_hub_download

    for is_local in (True, False)[: 1 + may_download]:
        with suppress(Exception):  # the hub's own errors, and those of its HTTP library
            name, revision = start.pretrained, start.revision
            file = hf_hub_download(
                name, "config.json", revision=revision, local_files_only=is_local
            )
            return Path(file).parent
    return None


def fetch_model(start: Start, mirror: Path | None, destination: Path) -> dict[str, str | None]:
    """Copy the model's files, and record in `ORIGIN` which model they are."""
    name, revision = start.pretrained, None
    if (folder := _local_folder(start, mirror)) is None:
        revision = (folder := from_hub(start)).name
    files = model_files(folder)
    for file in files:
        (copy := destination / file.relative_to(folder)).parent.mkdir(exist_ok=True, parents=True)
        is_weights_of_hub = revision and file.suffix in (".safetensors", ".bin")
        (link if is_weights_of_hub else shutil.copyfile)(file, copy)  # its cache never changes one
    weights = [x for x in files if x.suffix in (".safetensors", ".bin")]
    if not (destination / "model.json").exists():
        if not (destination / "config.json").exists() or not weights:
            raise UserError(
                f"{name} is no whole model: it needs config.json, and its weights as "
                "model.safetensors or pytorch_model.bin."
            )
        load_config(destination, name)
    hashes = "+".join(sha256(destination / file.name) for file in weights)
    origin = {"name": name, "revision": revision, "sha256": hashes}
    write_json(destination / ORIGIN, origin)
    return origin
