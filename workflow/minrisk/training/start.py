"""The model that a training job begins with, ready on its device."""

import logging
from dataclasses import replace

from minrisk.data.codec import TOKENIZER, Codec
from minrisk.errors import UserError
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.models.frozen import is_large, widen
from minrisk.models.lora import add_adapters
from minrisk.models.pretrained.base import PretrainedModel
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.models.pretrained.new_rows import NewRows, start_rows
from minrisk.models.pretrained.recomputing import recompute
from minrisk.shipping.devices import reuse_freed_memory
from minrisk.shipping.model_folder import MANIFEST, ModelFolder
from minrisk.training.parallel import ProcessGroup
from minrisk.training.work import Job

log = logging.getLogger(__name__)


def _new_model(job: Job) -> ModelFolder:
    codec, settings = Codec(job.start), job.run.model
    assert settings is not None
    if settings.tie == "all" and not codec.subwords.shared:
        log.info("the vocabularies are separate, so only the decoder's embeddings are tied")
        settings = settings.model_copy(update={"tie": "decoder"})
    settings = job.run.dropout.applied_to(settings) if job.run.dropout else settings
    model = build_model(settings, len(codec.source), len(codec.target))
    return ModelFolder(model, settings, codec, job.run.decode)


def _trained_model(job: Job) -> ModelFolder:
    run, codec = job.run, Codec(job.codec) if job.codec else None
    if codec and codec.frame and not (job.start / MANIFEST).exists():
        model = load_pretrained(job.start, codec.frame, run.dropout)
        folder = ModelFolder(model, None, codec, run.decode)
    else:
        folder = replace(ModelFolder.load(job.start, codec, run.dropout), decoding=run.decode)
    if rows := _rows_to_start(job, folder.codec):
        start_rows(folder.model.network, rows)
    return folder


def _rows_to_start(job: Job, codec: Codec) -> dict[int, int]:
    """Those of a new language, unless the start has it already."""
    rows, own = codec.frame.new_rows if codec.frame else {}, job.start / "codec"
    if not (own / TOKENIZER).exists() or (earlier := Codec(own)).digest == codec.digest:
        return {} if own.exists() else rows
    known, now = (x.pretrained_tokenizer.get_vocab() for x in (earlier, codec))
    if not known.items() <= now.items():
        raise UserError(
            f"{job.start} was given a language, and this run's `prompt` gives its ids another "
            "meaning or none. Name a copy of that folder as `pretrained`, in place of `init`."
        )
    return {index: origin for index, origin in rows.items() if index > max(known.values())}


def _place(model: Model, processes: ProcessGroup, trains_whole: bool = False) -> Model:
    """On the device. A pretrained model becomes float32 only there, if all of it trains."""
    if processes.sharding and isinstance(model, PretrainedModel):
        processes.sharding.add(model, trains_whole)
    elif trains_whole:
        widen(model.to(processes.device))
    return model.to(processes.device)


def _prepare_pretrained(job: Job, folder: ModelFolder, processes: ProcessGroup) -> bool:
    """Says what trains, and how it saves memory. Returns whether that is every weight."""
    run, model = job.run, folder.model
    assert isinstance(model, PretrainedModel)
    if is_large(model):  # kept blocks would leave gaps in the heap at each of its many layers
        reuse_freed_memory(largest_block=2**18)
    if run.recomputes(is_large(model)):
        recompute(model.layers())
    if run.lora and model.frame.new_rows:
        model.new_rows = NewRows(model.network, list(model.frame.new_rows))
    if trains_whole := not run.lora and bool(run.steps != 0 or _rows_to_start(job, folder.codec)):
        model.unfreeze()
    elif not run.lora:
        model.requires_grad_(False)
    model.aside["load_start"] = lambda: place_frozen(_trained_model(job).model, processes)
    return trains_whole


def place_frozen(model: Model, processes: ProcessGroup) -> Model:
    return _place(model.requires_grad_(False), processes)


def starting_model(job: Job, processes: ProcessGroup) -> ModelFolder:
    folder = _new_model(job) if job.run.model else _trained_model(job)
    if job.run.lora:
        add_adapters(folder.model, job.run.lora)
    trains_whole = bool(folder.codec.frame) and _prepare_pretrained(job, folder, processes)
    _place(folder.model, processes, trains_whole)
    return folder
