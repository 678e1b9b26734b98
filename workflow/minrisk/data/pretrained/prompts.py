"""Works out how a model is asked to translate: its prefix, language tokens or chat template."""

import re
from pathlib import Path
from typing import Any

from minrisk.config.datasets import Text
from minrisk.config.starts import SOURCE, LanguageTokens, Prompt, filled
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.language_tokens import (
    canonical,
    english_name,
    known_codes,
    nearest_code,
)
from minrisk.data.pretrained.library import load_config, load_generation_config
from minrisk.errors import UserError, suggestion

INSTRUCTION = "Translate from {source_language} to {target_language}:\n{source}"
T5_PREFIX = "translate {source_language} to {target_language}: "
_SOURCE, _ANSWER = "@source@", "@answer@"


class Framing:
    """`name` is what messages call the model."""

    def __init__(self, folder: Path, tokenizer: Any, text: Text, name: str) -> None:
        self.tokenizer, self.text, self.name = tokenizer, text, name
        self.config, self.generation = load_config(folder), load_generation_config(folder)

    def frame(self, prompt: Prompt | None) -> Frame:
        tokenizer, tokens = self.tokenizer, self._language_tokens(prompt)
        if tokens:
            tokenizer.src_lang, tokenizer.tgt_lang = tokens
        template = self._filled(prompt if isinstance(prompt, str) else self._usual_prompt())
        opening, closing = self._added_around("text")
        ends = [*_listed(self.generation.eos_token_id), *_listed(tokenizer.eos_token_id)]
        if not self.config.is_encoder_decoder:
            closing = []
            if tokenizer.chat_template and not self._is_formatted(template):
                template, end_of_turn = self._in_chat(template)
                opening, ends = [], [*end_of_turn, *ends]
            elif prompt is None:
                template += "\n"
        if not ends:
            raise UserError(f"{self.name} names no end token, so its translations would never end.")
        head, _, tail = template.partition(_SOURCE)
        before, after = opening + self._ids(head.removesuffix(" ")), self._ids(tail) + closing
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
        )

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"] if text else []

    def _added_around(self, side: str) -> tuple[list[int], list[int]]:
        """The special ids that the tokenizer puts before and after any text."""
        whole, bare = (
            self.tokenizer(**{side: "a"}, add_special_tokens=added)["input_ids"]
            for added in (True, False)
        )
        start = next(n for n in range(len(whole)) if whole[n : n + len(bare)] == bare)
        return whole[:start], whole[start + len(bare) :]

    def _filled(self, template: str) -> str:
        names = {f"{x}_language": english_name(getattr(self.text, x)) for x in ("source", "target")}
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
            if token and token not in codes:
                raise UserError(f"{self.name} has no language {token}. {suggestion(token, codes)}")
            if not (token := token or nearest_code(language, codes)):
                remedy = f"To borrow one of those, set `prompt: {{{side}: TOKEN}}`."
                raise self._lacks(f"{english_name(language)} ({language})", codes, remedy)
            tokens.append(token)
        return tokens

    def _usual_prompt(self) -> str:
        if not self.config.is_encoder_decoder:
            return INSTRUCTION
        if self.config.model_type == "marian":
            return self._marian_tag()
        return self._t5_prefix() if self.config.model_type.endswith("t5") else ""

    def _direction(self) -> str:
        return f"{english_name(self.text.source)} to {english_name(self.text.target)}"

    def _t5_prefix(self) -> str:
        tasks = getattr(self.config, "task_specific_params", None) or {}
        prefixes = {
            found.groups(): settings["prefix"]
            for task, settings in tasks.items()
            if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", task))
        }
        pair = canonical(self.text.source), canonical(self.text.target)
        if prefixes and pair not in prefixes:
            known = [" to ".join(map(english_name, each)) for each in prefixes]
            example = self._filled(T5_PREFIX).replace(_SOURCE, SOURCE)
            remedy = f"To teach it, give a `prompt`, such as '{example}'."
            raise self._lacks(self._direction(), known, remedy)
        return prefixes.get(pair, T5_PREFIX)

    def _marian_tag(self) -> str:
        """A model with several target languages has a tag for each."""
        remedy = "To use it anyway, give a `prompt`: a tag, or just '{source}'."
        own = [self.tokenizer.source_lang, self.tokenizer.target_lang]
        for known, asked in zip(own, (self.text.source, self.text.target), strict=True):
            is_one_language = known and known.isalpha() and len(canonical(known)) == 2
            if is_one_language and canonical(known) != canonical(asked):
                raise self._lacks(self._direction(), [" to ".join(map(str, own))], remedy)
        if not (tags := self.tokenizer.supported_language_codes):
            return ""
        if not (tag := nearest_code(self.text.target, tags)):
            raise self._lacks(english_name(self.text.target), tags, remedy)
        return f"{tag} "

    def _is_formatted(self, template: str) -> bool:
        """A prompt that spells out the model's special tokens takes the chat template's place."""
        return not set(self._ids(template)).isdisjoint(self._controls())

    def _in_chat(self, message: str) -> tuple[str, list[int]]:
        """The message as a user's turn, and the special token that would end the answer."""
        turns = [{"role": "user", "content": message}, {"role": "assistant", "content": _ANSWER}]
        render, options = self.tokenizer.apply_chat_template, {"enable_thinking": False}
        asked = render(turns[:1], tokenize=False, add_generation_prompt=True, **options)
        after = self._ids(render(turns, tokenize=False, **options).rpartition(_ANSWER)[2])
        return asked, [index for index in after[:1] if index in self._controls()]

    def _decoder_start(self, tokens: list[str]) -> list[int]:
        if not self.config.is_encoder_decoder:
            return []
        opening, closing = self._added_around("text_target")
        if tokens and not opening:  # the language token comes last, and the decoder starts from it
            if self.config.model_type == "mbart":
                return closing[-1:]
            opening = closing[-1:]
        starts = (
            self.generation.decoder_start_token_id,
            getattr(self.config, "decoder_start_token_id", None),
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
        tags = tokenizer.convert_tokens_to_ids(getattr(tokenizer, "supported_language_codes", []))
        unknown = {tokenizer.unk_token_id} - {tokenizer.eos_token_id}
        return sorted({*tokenizer.all_special_ids, *added, *tags} - unknown)


def _listed(ids: int | list[int] | None) -> list[int]:
    return [] if ids is None else [ids] if isinstance(ids, int) else list(ids)
