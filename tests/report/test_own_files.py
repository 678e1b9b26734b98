"""Which of the user's own files a study's report gives the hashes of."""

from hashlib import sha256
from pathlib import Path

import in_process

CHANGES = """
runs:
  mrt: {objective: {reward: {name: "hashed:words"}}}
  terms: {reuse: mle, decode: {beam: 2, rerank: {name: terms, glossary: terms.tsv}}}
  other: {like: mrt, objective: {reward: {name: "unhashed:words"}}}
studies:
  toy: {runs: [mle, mrt, terms]}
"""
CODE = "def words(hypotheses, references):\n    return [len(x.split()) for x in hypotheses]\n"


def test_they_are_the_text_code_and_glossaries_that_the_study_rests_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_process.set_up(CHANGES)
    for name, text in (("hashed.py", CODE), ("unhashed.py", CODE), ("terms.tsv", "eins\tone\r\n")):
        Path(name).write_text(text)
    (table,) = (x for x in in_process.plan("other", "toy").jobs.values() if x.rule == "table")
    read = [*Path("data").iterdir(), Path("hashed.py"), Path("terms.tsv")]
    assert table.request.own_files == {str(x): sha256(x.read_bytes()).hexdigest() for x in read}
