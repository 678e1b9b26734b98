"""Sets a request in a model's chat template."""

import re
from datetime import date
from typing import Any

from jinja2 import TemplateError

from minrisk.config.datasets import Text
from minrisk.config.languages import written
from minrisk.errors import UserError

ANSWER = "@answer@"
# Some templates write today's date into the prompt, which would change results from day to day.
FIXED_DATE = date(2024, 7, 26)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


def with_thinking_closed(prompt: str) -> str:
    """Else the model's reasoning would be taken for its translation."""
    return re.sub(r"<think>\s*\Z", "<think>\n\n</think>\n\n", prompt)


class Chat:
    def __init__(self, tokenizer: Any, text: Text, name: str) -> None:
        self.tokenizer, self.text, self.name = tokenizer, text, name
        # TranslateGemma's takes the two languages, and words the request itself.
        self.has_own_request = "source_lang_code" in tokenizer.get_chat_template()

    def _code(self, language: str) -> str:
        """The most exact one that the template lists."""
        code = "-".join(filter(None, written(language)))
        is_listed = re.search(f"[\"']{code}[\"']", self.tokenizer.get_chat_template())
        return code if is_listed else written(language).language

    def _rendered(self, message: str, *answers: str) -> str:
        content: object = message
        if self.has_own_request:
            codes = {
                f"{x}_lang_code": self._code(getattr(self.text, x)) for x in ("source", "target")
            }
            content = [{"type": "text", "text": message, **codes}]
        turns = [{"role": "user", "content": content}]
        template = self.tokenizer.get_chat_template()
        try:
            return self.tokenizer.apply_chat_template(
                turns + [{"role": "assistant", "content": answer} for answer in answers],
                tokenize=False,
                add_generation_prompt=not answers,
                enable_thinking=False,
                chat_template=_TODAY.sub(lambda x: repr(FIXED_DATE.strftime(x[2])), template),
            )
        except TemplateError as error:
            raise UserError(
                f"{self.name}: its chat template refuses a request from {self.text.source} to "
                f"{self.text.target} ({error}). Give a `prompt` that spells out its special tokens."
            ) from None

    def asking(self, message: str) -> str:
        """The message as a user's turn, up to where the answer begins."""
        return self._rendered(message)

    def around_answer(self, message: str) -> tuple[str, str]:
        """What the template sets before an answer and after it."""
        before, _, after = self._rendered(message, ANSWER).rpartition(ANSWER)
        return before.removeprefix(self.asking(message)), after
