"""Config files as people save and type them."""

import pytest

from minrisk.errors import UserError
from minrisk.orchestration.home import read_config

CLEAN = "runs:\n  a: {note: grün}\n"


def test_a_config_from_windows_reads_as_the_clean_one(tmp_path):
    (tmp_path / "a.yaml").write_bytes(CLEAN.replace("\n", "\r\n").rstrip().encode("utf-8-sig"))
    assert read_config(tmp_path / "a.yaml") == {"runs": {"a": {"note": "grün"}}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        (b"runs:\n\ta: 1\n", "line 2: .*Indent with spaces"),
        (b'train: "C:\\Users\\me"\n', "line 1: .*with / between"),
        (b"runs:\n  a: 1\n  a: 2\n", "line 3: .*'a' is given twice"),
        ("runs:\n\xa0\xa0a: 1\n".encode(), "line 2: a no-break space"),
        (b"", "must hold a mapping"),
    ],
)
def test_a_faulty_config_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.yaml.*{message}"):
        read_config(tmp_path / "a.yaml")
