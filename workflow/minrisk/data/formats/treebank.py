"""The Nepali Penn Treebank, mended as FLoRes v1 does. Its files are a zip and two patches."""

import io
import re
import subprocess
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sacremoses import MosesDetokenizer, MosesTokenizer

from minrisk.config.corpora import Corpus
from minrisk.data.archives import read_member
from minrisk.data.lines import Pair, align, decode_lines
from minrisk.errors import UserError

_SECTIONS = ("00", "01", "02")
_MEMBERS = {"en": "{}.txt", "ne": "{}ne_revised.txt"}
_SPELLINGS = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"\\/": "/", "``": '"', "''": '"'},
}
# The space before a clitic, and the spaces around a quotation mark.
_LOOSE_SPACE = re.compile(r""" (?='s |'re |n't[ ."]|")|(?<=") """)


def _patched(files: list[Path], language: str) -> Iterator[str]:
    archives = [file for file in files if file.suffix == ".zip"]
    patches = [file for file in files if file.name.endswith(f".{language}.patch")]
    if len(archives) != 1 or len(patches) != 1:
        raise UserError(f"the treebank needs one .zip and one .{language}.patch among its files.")
    members = [read_member(archives[0], _MEMBERS[language].format(part)) for part in _SECTIONS]
    with TemporaryDirectory() as folder:
        text = Path(folder) / language
        text.write_bytes(b"".join(content for _, content in members))
        command = ["patch", "--force", "--input", str(patches[0].resolve()), str(text)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise UserError(f"{patches[0]} does not apply to {archives[0]}.")
        return decode_lines(io.BytesIO(text.read_bytes()), f"{archives[0]} ({language}, patched)")


def _plain(line: str) -> str:
    for spelling, character in _SPELLINGS.items():
        line = line.replace(spelling, character)
    return _LOOSE_SPACE.sub("", line)


def _side(files: list[Path], language: str) -> Iterator[str]:
    tokenizer, detokenizer = MosesTokenizer("en"), MosesDetokenizer("en")
    for line in _patched(files, language):
        if language == "en":
            words = tokenizer.tokenize(_plain(line))
        else:
            words = _plain("".join(c for c in line if unicodedata.category(c) != "Cf")).split()
        yield detokenizer.detokenize(words)


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    if set(languages) != _MEMBERS.keys():
        raise UserError(f"{files[0]}: the treebank holds only ne and en.")
    source, target = languages
    names = (f"{files[0]} ({source})", f"{files[0]} ({target})")
    return align(_side(files, source), _side(files, target), names)
