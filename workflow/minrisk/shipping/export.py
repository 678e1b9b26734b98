"""Writes a model folder for another library: CTranslate2, or transformers."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from minrisk.config.decoding import Decoding
from minrisk.config.models import TransformerSettings
from minrisk.errors import UserError
from minrisk.models.native.transformer import Transformer
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.shipping.exported import MANIFEST, runtime
from minrisk.shipping.model_folder import MANIFEST as MODEL_MANIFEST
from minrisk.shipping.model_folder import ModelFolder
from minrisk.shipping.native_spec import save_native
from minrisk.storage import staged_folder, stamp, write_json

log = logging.getLogger(__name__)

# What an earlier export into the same folder may have written. All else there is the user's.
EXPORTED_FILES = (
    *("codec", "model.json", "model.bin", "model*.safetensors*", "config.json", "*vocabulary.json"),
    *("generation_config.json", "tokenizer*.json", "vocab.*", "merges.txt", "*tokens*.json"),
    *("chat_template.jinja", "*.model", "*.spm"),
)


def _beyond_beam_search(decoding: Decoding) -> str | None:
    """What in the settings another library's search lacks."""
    if decoding.reward:
        return "`mbr`" if decoding.mbr else "`rerank`"
    penalised = decoding.length_penalty == "gnmt" and decoding.beam > 1 and decoding.alpha
    return "the `gnmt` length penalty" if penalised else None


def _plain(decoding: Decoding) -> Decoding:
    """The two penalties' `alpha` mean different things."""
    changes: dict[str, object] = {"mbr": None, "rerank": None, "length_penalty": "power"}
    if decoding.length_penalty == "gnmt" and decoding.alpha:
        changes["alpha"] = Decoding().alpha
    return decoding.model_copy(update=changes)


def _save_for_transformers(folder: ModelFolder, decoding: Decoding, destination: Path) -> None:
    """With a generation config under which `generate` starts and ends as minrisk does."""
    model = folder.model
    assert isinstance(model, PretrainedModel)
    generation, frame = model.network.generation_config, model.frame
    generation.eos_token_id = frame.ends if len(frame.ends) > 1 else frame.ends[0]
    generation.max_length, generation.max_new_tokens = None, min(model.limits.target_tokens, 512)
    generation.do_sample = False
    generation.temperature = generation.top_k = generation.top_p = generation.early_stopping = None
    generation.num_beams = decoding.beam
    generation.length_penalty = decoding.alpha if decoding.beam > 1 else None
    generation.bad_words_ids = [[token] for token in frame.banned] or None
    if frame.decoder_start:
        generation.decoder_start_token_id, *forced = frame.decoder_start
        generation.forced_bos_token_id = forced[0] if forced else None
    model.save_network(destination)
    folder.codec.pretrained_tokenizer.save_pretrained(destination)


def _convert(folder: ModelFolder, decoding: Decoding, precision: str, destination: Path) -> None:
    assert isinstance(folder.model, PretrainedModel)
    # The converter reads these, which newer configs and some tokenizers no longer have.
    config, tokenizer = folder.model.network.config, folder.codec.pretrained_tokenizer
    if config.model_type == "mbart":
        config.normalize_before = True
    tokenizer.bos_token = tokenizer.bos_token or tokenizer.eos_token
    with TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        _save_for_transformers(folder, decoding, Path(scratch))
        converter = runtime().converters.TransformersConverter(scratch)
        try:
            converter.convert(str(destination), quantization=precision, force=True)
        except (ValueError, NotImplementedError, AttributeError, KeyError) as error:
            cause = str(error).partition(" (supported")[0]
            raise UserError(
                f"CTranslate2 cannot convert this model: {cause}. Use `--format transformers`."
            ) from None


def _beyond_ctranslate2(folder: ModelFolder) -> str | None:
    if isinstance(folder.settings, TransformerSettings) and folder.settings.gated:
        return "is a gated Transformer"
    return "has styles" if folder.model.styles > 1 else None


def to_ctranslate2(
    origin: Path, destination: Path, precision: str, plain_search: bool = False
) -> None:
    folder = ModelFolder.load(origin)
    if not isinstance(folder.model, Transformer | PretrainedModel):
        raise UserError(
            f"{origin} is an LSTM, and CTranslate2 runs only Transformers. The folder itself "
            "works with `minrisk translate`."
        )
    if lacking := _beyond_ctranslate2(folder):
        raise UserError(
            f"{origin} {lacking}, which CTranslate2 cannot run. The folder itself works with "
            "`minrisk translate`."
        )
    if (search := _beyond_beam_search(folder.decoding)) and not plain_search:
        raise UserError(
            f"{origin} decodes with {search}, which CTranslate2 lacks, so the export would "
            "translate differently. Add --plain-search to export it with plain beam search."
        )
    decoding = _plain(folder.decoding)
    manifest = {**stamp("export"), "precision": precision, "decode": decoding.model_dump()}
    manifest["reading"] = folder.reading.chosen()
    with staged_folder(destination, MANIFEST, EXPORTED_FILES) as scratch:
        if isinstance(folder.model, Transformer):
            save_native(folder.model, folder.codec, precision, scratch)
        else:
            _convert(folder, decoding, precision, scratch)
        folder.codec.copy_to(scratch / "codec")
        write_json(scratch / MANIFEST, manifest | {"limits": vars(folder.model.limits)})


def to_transformers(origin: Path, destination: Path) -> str:
    """The result is still a model folder too. Returns the prompt that the model expects."""
    folder = ModelFolder.load(origin)
    if not folder.codec.frame:
        raise UserError(
            f"{origin} is one of minrisk's own models, for which transformers has no class. "
            "Leave out `--format` to export it for CTranslate2."
        )
    if search := _beyond_beam_search(folder.decoding):
        log.warning("`minrisk translate` will decode with %s, but transformers lacks it", search)
    with staged_folder(destination, MANIFEST, EXPORTED_FILES) as scratch:
        _save_for_transformers(folder, _plain(folder.decoding), scratch)
        folder.codec.copy_to(scratch / "codec")
        shutil.copyfile(origin / MODEL_MANIFEST, scratch / MODEL_MANIFEST)
        write_json(scratch / MANIFEST, {**stamp("export"), "library": "transformers"})
    return folder.codec.frame.prompt
