"""Works out how a model is asked to translate: its prefix, language tokens or chat template."""

import re
from pathlib import Path
from typing import Any

from minrisk.config.datasets import Text
from minrisk.config.languages import language_name
from minrisk.config.starts import SOURCE, LanguageTokens, Prompt, filled
from minrisk.data.pretrained.chat import Chat, with_thinking_closed
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.language_tokens import (
    canonical,
    known_codes,
    nearest_code,
    target_tags,
    variety_name,
)
from minrisk.data.pretrained.library import load_config, load_generation_config
from minrisk.errors import UserError, suggestion

INSTRUCTION = "Translate from {source_language} to {target_language}:\n{source}"
T5_PREFIX = "translate {source_language} to {target_language}: "
_ANYWAY = "To use it anyway, give a `prompt`: a tag, or just '{source}'."
_SOURCE = "@source@"
_WORD = "one"  # stands for any text, to see how the tokenizer reads it at some place


class Framing:
    """`name` is what messages call the model."""

    def __init__(self, folder: Path, tokenizer: Any, text: Text, name: str) -> None:
        self.tokenizer, self.text, self.name = tokenizer, text, name
        self.config, self.generation = load_config(folder), load_generation_config(folder)
        self.chat = Chat(tokenizer, text, name) if tokenizer.chat_template else None
        self.tags = target_tags(tokenizer) if self.config.is_encoder_decoder else []

    def frame(self, prompt: Prompt | None) -> Frame:
        tokenizer, tokens = self.tokenizer, self._language_tokens(prompt)
        if tokens:
            tokenizer.src_lang, tokenizer.tgt_lang = tokens
        template = self._filled(prompt if isinstance(prompt, str) else self._usual_prompt())
        opening, closing = self._added_around("text")
        ends = [*_listed(self.generation.eos_token_id), *_listed(tokenizer.eos_token_id)]
        gap = ""  # between the prompt and the answer
        if self.chat and not self._is_formatted(template):
            gap, after_answer = self.chat.around_answer(template)
            ends = [*(x for x in self._ids(after_answer)[:1] if x in self._controls()), *ends]
            template, opening, closing = self.chat.asking(template), [], []
        elif not self.config.is_encoder_decoder:
            template, closing = template + "\n" * (prompt is None), []
        if not ends:
            raise UserError(f"{self.name} names no end token, so its translations would never end.")
        head, _, tail = with_thinking_closed(template).partition(_SOURCE)
        before = self._ids(head.removesuffix(" "))
        before = before if before[: len(opening)] == opening else opening + before
        after = self._ids_after(head + _WORD, tail) + closing
        preceding, is_spaced = {"source": head}, gap == " " and not self.config.is_encoder_decoder
        if not self.config.is_encoder_decoder and not is_spaced:
            preceding["target"] = head + _WORD + tail
        return Frame(
            prompt=head + SOURCE + tail,
            before=before,
            after=after,
            space_before=head.endswith(" "),
            decoder_start=self._decoder_start(tokens),
            language_tokens=tokens,
            ends=list(dict.fromkeys(ends)),
            unknown=None if tokenizer.unk_token_id in ends else tokenizer.unk_token_id,
            banned=self._banned(),
            controls=self._controls(),
            tokenizer_size=len(tokenizer),
            space_before_target=is_spaced and self._ids(f" {_WORD}") != self._ids(_WORD),
            continuing=[side for side, text in preceding.items() if self._is_continued(text)],
        )

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"] if text else []

    def _ids_after(self, preceding: str, text: str) -> list[int]:
        """As they are within the whole, unless a piece would hold some of both."""
        first, whole = self._ids(preceding), self._ids(preceding + text)
        return whole[len(first) :] if whole[: len(first)] == first else self._ids(text)

    def _is_continued(self, preceding: str) -> bool:
        """Whether text that follows is read as within a line, and not as it would be alone."""
        return self._ids(_WORD) != self._ids_after(preceding, _WORD) == self._ids_after("\n", _WORD)

    def _added_around(self, side: str) -> tuple[list[int], list[int]]:
        """The special ids that the tokenizer puts before and after any text."""
        whole, bare = (
            self.tokenizer(**{side: "a"}, add_special_tokens=added)["input_ids"]
            for added in (True, False)
        )
        start = next(n for n in range(len(whole)) if whole[n : n + len(bare)] == bare)
        return whole[:start], whole[start + len(bare) :]

    def _filled(self, template: str) -> str:
        names = {f"{x}_language": variety_name(getattr(self.text, x)) for x in ("source", "target")}
        template = filled(template, names | {"source": _SOURCE})
        return template if _SOURCE in template else template + _SOURCE

    def _lacks(self, what: str, known: list[str], remedy: str) -> UserError:
        shown = ", ".join(known[:8]) + (f" and {len(known) - 8} more" if len(known) > 8 else "")
        return UserError(f"{self.name} does not know {what}. It has {shown}. {remedy}")

    def _language_tokens(self, prompt: Prompt | None) -> list[str]:
        given = prompt if isinstance(prompt, LanguageTokens) else LanguageTokens()
        if not (codes := known_codes(self.tokenizer)):
            if isinstance(prompt, LanguageTokens):
                raise UserError(f"{self.name} has no language tokens. Give `prompt` as text.")
            return []
        tokens = []
        for side in ("source", "target"):
            language, token = getattr(self.text, side), getattr(given, side)
            if token and f"__{token}__" in codes:  # M2M-100's, once it has a new language
                token = f"__{token}__"
            if token and token not in codes:
                raise UserError(f"{self.name} has no language {token}. {suggestion(token, codes)}")
            if not (token := token or nearest_code(language, codes)):
                remedy = (
                    f"To borrow one of those, set `prompt: {{{side}: TOKEN}}`. To add the "
                    f"language, set `prompt: {{{side}: {{like: TOKEN}}}}`."
                )
                raise self._lacks(f"{variety_name(language)} ({language})", codes, remedy)
            tokens.append(token)
        return tokens

    def _usual_prompt(self) -> str:
        if self.chat and self.chat.has_own_request:
            return SOURCE
        if self.chat or not self.config.is_encoder_decoder:
            return INSTRUCTION
        if self.config.model_type == "marian":
            self._check_marian_direction()
        if self.tags:
            return self._target_tag()
        return self._t5_prefix() if "t5" in self.config.model_type else ""

    def _direction(self) -> str:
        return f"{variety_name(self.text.source)} to {variety_name(self.text.target)}"

    def _t5_prefix(self) -> str:
        tasks = getattr(self.config, "task_specific_params", None) or {}
        prefixes = {
            found.groups(): settings["prefix"]
            for task, settings in tasks.items()
            if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", task))
        }
        pair = canonical(self.text.source), canonical(self.text.target)
        if prefixes and pair not in prefixes:
            known = [" to ".join(map(language_name, each)) for each in prefixes]
            example = self._filled(T5_PREFIX).replace(_SOURCE, SOURCE)
            remedy = f"To teach it, give a `prompt`, such as '{example}'."
            raise self._lacks(self._direction(), known, remedy)
        return prefixes.get(pair, T5_PREFIX)

    def _check_marian_direction(self) -> None:
        own = [self.tokenizer.source_lang, self.tokenizer.target_lang]
        for known, asked in zip(own, (self.text.source, self.text.target), strict=True):
            is_one_language = known and known.isalpha() and len(canonical(known)) == 2
            if is_one_language and canonical(known) != canonical(asked):
                raise self._lacks(self._direction(), [" to ".join(map(str, own))], _ANYWAY)

    def _target_tag(self) -> str:
        if not (tag := nearest_code(self.text.target, self.tags)):
            raise self._lacks(variety_name(self.text.target), self.tags, _ANYWAY)
        return f"{tag} "

    def _is_formatted(self, template: str) -> bool:
        """A prompt that spells out the model's special tokens takes the chat template's place."""
        return not set(self._ids(template)).isdisjoint(self._controls())

    def _decoder_start(self, tokens: list[str]) -> list[int]:
        if not self.config.is_encoder_decoder:
            return []
        opening, closing = self._added_around("text_target")
        if hasattr(self.config, "decoder"):  # its tokenizer is a decoder-only model's
            opening = []
        if tokens and not opening:  # the language token comes last, and the decoder starts from it
            if self.config.model_type == "mbart":
                return closing[-1:]
            opening = closing[-1:]
        starts = (
            self.generation.decoder_start_token_id,
            getattr(self.config, "decoder_start_token_id", None),
            getattr(getattr(self.config, "decoder", None), "bos_token_id", None),  # T5Gemma's
            self.tokenizer.eos_token_id,
        )
        return [next(index for index in starts if index is not None), *opening]

    def _banned(self) -> list[int]:
        banned = [ids[0] for ids in self.generation.bad_words_ids or [] if len(ids) == 1]
        if self.config.model_type == "marian":
            banned.append(self.tokenizer.pad_token_id)
        return sorted({*banned, *(self.generation.suppress_tokens or [])})

    def _controls(self) -> list[int]:
        tokenizer = self.tokenizer
        added = [index for index, token in tokenizer.added_tokens_decoder.items() if token.special]
        tags = tokenizer.convert_tokens_to_ids(self.tags)
        unknown = {tokenizer.unk_token_id} - {tokenizer.eos_token_id}
        return sorted({*tokenizer.all_special_ids, *added, *tags} - unknown)


def _listed(ids: int | list[int] | None) -> list[int]:
    return [] if ids is None else [ids] if isinstance(ids, int) else list(ids)
