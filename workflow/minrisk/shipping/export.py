"""Writes a model folder for another library: CTranslate2, transformers or peft."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from minrisk.config.decoding import Decoding
from minrisk.config.models import TransformerSettings
from minrisk.data.pretrained.hub import weight_files
from minrisk.data.pretrained.library import library
from minrisk.errors import UserError
from minrisk.models.frozen import widen
from minrisk.models.native.transformer import Transformer
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.models.pretrained.encoder_decoder import EncoderDecoder
from minrisk.models.pretrained.saving import save_whole
from minrisk.shipping.exported import MANIFEST, runtime
from minrisk.shipping.model_folder import MANIFEST as MODEL_MANIFEST
from minrisk.shipping.model_folder import ModelFolder
from minrisk.shipping.native_spec import save_native
from minrisk.storage import link, staged_folder, stamp, write_json

log = logging.getLogger(__name__)

# What an earlier export into the same folder may have written. All else there is the user's.
EXPORTED_FILES = (
    *("codec", "model.json", "model.bin", "model*.safetensors*", "config.json", "*vocabulary.json"),
    *("generation_config.json", "tokenizer*.json", "vocab.*", "merges.txt", "*tokens*.json"),
    *("chat_template.jinja", "*.model", "*.spm", "adapter_*"),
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


def _generation_config(model: PretrainedModel, decoding: Decoding) -> Any:
    """Under it, `generate` searches as minrisk does. The model's own penalties are left out."""
    frame = model.frame
    start, forced = frame.decoder_start[:1], frame.decoder_start[1:]
    return library().GenerationConfig(
        bos_token_id=model.network.generation_config.bos_token_id,
        pad_token_id=model.network.generation_config.pad_token_id,
        eos_token_id=frame.ends if len(frame.ends) > 1 else frame.ends[0],
        decoder_start_token_id=start[0] if start else None,
        forced_bos_token_id=forced[0] if forced else None,
        bad_words_ids=[[token] for token in frame.banned] or None,
        max_new_tokens=min(model.limits.target_tokens, 512),
        do_sample=False,
        num_beams=decoding.beam,
        length_penalty=decoding.alpha if decoding.beam > 1 else None,
    )


def _save_for_transformers(folder: ModelFolder, decoding: Decoding, destination: Path) -> None:
    """In float32, with any adapters merged."""
    model = folder.model
    assert isinstance(model, PretrainedModel)
    widen(model)
    model.network.generation_config = _generation_config(model, decoding)
    save_whole(model, destination)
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
    model = folder.model
    is_marian = isinstance(model, EncoderDecoder) and model.network.config.model_type == "marian"
    if is_marian and not model.starts_from_zeros:
        return "is a Marian model that starts from a trained <pad> embedding"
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


def _pretrained_folder(origin: Path) -> ModelFolder:
    folder = ModelFolder.load(origin)
    if not folder.codec.frame:
        raise UserError(
            f"{origin} is one of minrisk's own models, for which transformers has no class. "
            "Leave out `--format` to export it for CTranslate2."
        )
    if search := _beyond_beam_search(folder.decoding):
        log.warning("`minrisk translate` decodes with %s, but transformers lacks it", search)
    return folder


def to_transformers(origin: Path, destination: Path) -> str:
    """The result is still a model folder too. Returns the prompt that the model expects."""
    folder = _pretrained_folder(origin)
    with staged_folder(destination, MANIFEST, EXPORTED_FILES) as scratch:
        _save_for_transformers(folder, _plain(folder.decoding), scratch)
        folder.codec.copy_to(scratch / "codec")
        write_json(scratch / MODEL_MANIFEST, stamp("model", 1) | folder.manifest())
        write_json(scratch / MANIFEST, {**stamp("export"), "library": "transformers"})
    assert folder.codec.frame is not None
    return folder.codec.frame.prompt


def to_peft(origin: Path, destination: Path) -> tuple[str, str]:
    """The adapters alone. Returns the prompt, and the name of the base that they go on.

    A base that was itself fine-tuned is nowhere else, so it goes along, as the folder `base`.
    """
    folder = _pretrained_folder(origin)
    model = folder.model
    assert isinstance(model, PretrainedModel) and model.origin is not None
    if not model.origin.adaptation.layers:
        raise UserError(
            f"{origin} has no adapters apart from its weights: it was trained without `lora`, or "
            "by minrisk 0.1. Use `--format transformers`."
        )
    base = model.origin.base_name or str((destination / "base").resolve())
    with staged_folder(destination, MANIFEST, EXPORTED_FILES) as scratch:
        if not model.origin.base_name:
            for file in (*weight_files(origin), origin / "config.json"):
                link(file, scratch / "base" / file.name)
        model.origin.adaptation.write(scratch, model.network, base)
        _generation_config(model, _plain(folder.decoding)).save_pretrained(scratch)
        folder.codec.pretrained_tokenizer.save_pretrained(scratch)
        write_json(scratch / MANIFEST, {**stamp("export"), "library": "peft"})
    return model.frame.prompt, base
