"""Names the extra that a feature needs, without importing it."""

from importlib.util import find_spec

from minrisk.errors import UserError


def require_pretrained(feature: str) -> None:
    if missing := [name for name in ("transformers", "peft") if not find_spec(name)]:
        raise UserError(
            f"{feature} needs minrisk's extra `pretrained`: pip install {' '.join(missing)}"
        )


def require_similarity() -> None:
    if not find_spec("sentence_transformers"):
        raise UserError(
            "`similarity` needs minrisk's extra `similarity`: pip install sentence-transformers"
        )
