"""What a pretrained model reads around a sentence, as its codec stores it."""

from minrisk.config.base import Settings
from minrisk.data.special_ids import SpecialIds


class Frame(Settings):
    """Stored sentences hold their own ids alone. The model adds these as it reads them."""

    prompt: str  # `before` and `after` as text, for people to read
    before: list[int]
    after: list[int]
    space_before: bool  # the prompt's last space, which belongs to the source's first piece
    decoder_start: list[int]  # nothing for a decoder-only model
    language_tokens: list[str]  # of the source and the target, in a model that has them
    ends: list[int]
    unknown: int | None
    banned: list[int]
    controls: list[int]  # ids that no user's text may become
    tokenizer_size: int
    # The sides whose text goes on from the prompt's, and so lacks the mark of a word's start that
    # the tokenizer would give it alone.
    continuing: list[str] = []
    space_before_target: bool = False
    new_rows: dict[int, int] = {}  # each id of a new language, and the one that its row starts as

    def around(self, pieces: list[int]) -> list[int]:
        """What the model reads for a source, which is given without its end token."""
        return [*self.before, *pieces, *self.after]

    @property
    def special_ids(self) -> SpecialIds:
        return SpecialIds(tuple(self.ends), self.unknown, tuple(self.banned))
