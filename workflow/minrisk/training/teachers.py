"""What a student's job takes from its teacher: the model itself, or its translations."""

from pathlib import Path

from minrisk.data.binary import MANIFEST
from minrisk.data.codec import Codec
from minrisk.errors import UserError
from minrisk.models.base import Model
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json


def _share_ids(first: Codec, second: Codec) -> bool:
    """Two pretrained models may, and still have prompts of their own."""
    if first.digest == second.digest:
        return True
    if not (first.frame and second.frame):
        return False
    return bool(first.pretrained_tokenizer.get_vocab() == second.pretrained_tokenizer.get_vocab())


def load_teacher(folder: Path, student: Codec) -> Model:
    teacher = ModelFolder.load(folder)
    if not _share_ids(teacher.codec, student):
        raise UserError(
            f"on-policy distillation needs one vocabulary, and {folder} has another. Give "
            "`on_policy: false`, and the student learns from the teacher's translations."
        )
    return teacher.model


def teacher_operations(taught: Path, epochs: float) -> float:
    """What it cost to translate the lines that a student has read. Each line counts once."""
    return float(read_json(taught / MANIFEST)["operations"] * min(epochs, 1))
