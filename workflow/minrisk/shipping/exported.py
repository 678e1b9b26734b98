"""A model exported for CTranslate2: that library's files, the codec, and the decoding settings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minrisk.config.decoding import Decoding
from minrisk.data.codec import Codec
from minrisk.data.lengths import LengthLimits
from minrisk.data.pretrained.frame import Frame
from minrisk.data.reading import Reader, Reading
from minrisk.data.sequences import Sequences, slices_within_budget
from minrisk.data.sides import RESERVED, Side
from minrisk.errors import UserError
from minrisk.search.lines import Translation, sources_of, translate_lines
from minrisk.storage import read_json, read_stamped

MANIFEST = "export.json"
# No piece holds a space, so no text can pose as these.
END_TOKEN, UNKNOWN_TOKEN = "<end token>", "<unknown token>"
# CTranslate2 ends a search when beam * patience hypotheses have ended, even if a better one is
# still running. With its default of 1, some translations come out short.
PATIENCE = 2


def runtime() -> Any:
    try:
        import ctranslate2
    except ImportError:
        raise UserError("an exported model needs: pip install ctranslate2") from None
    return ctranslate2


def vocabulary(side: Side) -> list[str]:
    return [END_TOKEN, UNKNOWN_TOKEN, *side.pieces(range(RESERVED, len(side)))]


def is_export(folder: Path) -> bool:
    """An export for transformers is a model folder too, and is opened as one."""
    return (folder / MANIFEST).exists() and not (folder / "model.json").exists()


class _Engine(ABC):
    @abstractmethod
    def search(self, sources: list[list[int]], longest: int, **options: Any) -> list[list[int]]:
        """The sources lack their end tokens."""


class _Native(_Engine):
    def __init__(self, folder: Path, codec: Codec) -> None:
        self.translator = runtime().Translator(str(folder), "auto")
        self.pieces = vocabulary(codec.source)
        self.ids = {piece: index for index, piece in enumerate(vocabulary(codec.target))}

    def search(self, sources: list[list[int]], longest: int, **options: Any) -> list[list[int]]:
        pieces = [[self.pieces[x] for x in ids] for ids in sources]
        results = self.translator.translate_batch(
            pieces, min_decoding_length=0, max_decoding_length=longest, **options
        )
        return [[self.ids[piece] for piece in result.hypotheses[0]] for result in results]


class _Pretrained(_Engine):
    def __init__(self, folder: Path, codec: Codec, frame: Frame) -> None:
        self.frame, self.tokenizer = frame, codec.pretrained_tokenizer
        kind = runtime().Translator if frame.decoder_start else runtime().Generator
        self.engine = kind(str(folder), "auto")
        starts_itself = read_json(folder / "config.json").get("decoder_start_token") is not None
        self.forced = self.tokenizer.convert_ids_to_tokens(frame.decoder_start[starts_itself:])

    def search(self, sources: list[list[int]], longest: int, **options: Any) -> list[list[int]]:
        frame, spell = self.frame, self.tokenizer.convert_ids_to_tokens
        prompts = [spell(frame.around(ids)) for ids in sources]
        if not frame.decoder_start:
            results = self.engine.generate_batch(
                prompts,
                max_length=longest,
                include_prompt_in_result=False,
                end_token=frame.ends,
                **options,
            )
            return [result.sequences_ids[0] for result in results]
        skipped = len(frame.decoder_start) - 1  # the output holds the forced tokens but the first
        results = self.engine.translate_batch(
            prompts,
            [self.forced] * len(prompts) if self.forced else None,
            min_decoding_length=0,
            max_decoding_length=longest + skipped,
            **options,
        )
        return [self.tokenizer.convert_tokens_to_ids(x.hypotheses[0][skipped:]) for x in results]


class Exported:
    def __init__(self, folder: Path) -> None:
        manifest = read_stamped(folder / MANIFEST, "export")
        if manifest.get("library") == "peft":
            raise UserError(f"{folder} holds only adapters, for peft. Use the model folder.")
        self.decoding = Decoding.model_validate(manifest["decode"])
        self.limits = LengthLimits(**manifest.get("limits", {}))
        self.reading = Reading(**manifest.get("reading", {}))
        self.codec = codec = Codec(folder / "codec")
        try:
            frame = codec.frame
            self._engine = _Pretrained(folder, codec, frame) if frame else _Native(folder, codec)
        except RuntimeError as error:
            raise UserError(f"{folder} is damaged: {error}") from None

    def translate_lines(self, lines: Sequence[str], settings: Decoding) -> list[Translation]:
        reader = Reader(self.codec, self.limits, self.reading, settings.split)
        return translate_lines(reader, lines, lambda x: self.translate(sources_of(x), settings))

    def translate(self, sources: Sequences, settings: Decoding) -> list[list[int]]:
        settings.check_style(1)
        outputs: list[list[int]] = [[] for _ in range(len(sources))]
        order = np.argsort(-sources.lengths, kind="stable")
        order, limits = order[sources.lengths[order] > 1], self.limits.of_outputs(sources.lengths)
        for part in slices_within_budget(sources.lengths[order], settings.batch_tokens):
            rows = order[part]
            found = self._engine.search(
                [ids[:-1] for ids in sources.select(rows).tolist()],
                int(limits[rows].max()),
                beam_size=settings.beam,
                patience=PATIENCE,
                length_penalty=settings.alpha,
            )
            for row, ids in zip(rows, found, strict=True):
                outputs[row] = ids[: limits[row]]
        return outputs
