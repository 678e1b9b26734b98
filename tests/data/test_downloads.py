import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

import studies
from minrisk.config.corpora import Download
from minrisk.config.datasets import Dataset, as_used
from minrisk.data import downloads
from minrisk.data.downloads import fetch, locate
from minrisk.errors import UserError
from minrisk.storage import read_json
from toys import TOY_DATASET


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the loopback address that serves it."""
    monkeypatch.setattr(downloads.time, "sleep", lambda seconds: None)
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def refused(download, output, message, mirror=None):
    with pytest.raises(UserError, match=message):
        fetch(download, output, mirror)
    assert not list(output.parent.iterdir())


def test_a_file_is_fetched_and_its_hash_checked(served, tmp_path):
    folder, address = served
    (folder / "a.de").write_bytes(b"Hallo\n")
    output, digest = tmp_path / "out/a.de", hashlib.sha256(b"Hallo\n").hexdigest()
    refused(Download(url=f"{address}/a.de", sha256="0" * 64), output, f"has the SHA-256 {digest}")
    fetch(Download(url=f"{address}/a.de", sha256=digest), output, None)
    assert output.read_bytes() == b"Hallo\n"


def test_a_corpus_named_by_its_address_is_downloaded_and_read(served, tmp_path):
    folder, address = served
    (folder / "my corpus.tsv").write_text("ja\tyes\nnein\tno\ndoch\tindeed\nTag\tday\n")
    dataset = {"source": "de", "target": "en", "train": f"{address}/my%20corpus.tsv?raw=1"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"datasets": {"web": dataset}}))
    studies.call(tmp_path, [*studies.MINRISK, "run", "-c1", "results/data/web/tokenized/train"])
    assert len((tmp_path / "results/data/web/tokenized/train/target.txt").read_text().split()) == 2


def test_a_web_page_is_no_corpus(served, tmp_path):
    folder, address = served
    (folder / "a.tsv").write_text("<!DOCTYPE html><html>")
    refused(Download(url=f"{address}/a.tsv"), tmp_path / "out/a.tsv", "is a web page")


def test_a_dead_link_names_the_file_to_put_in_the_mirror(served, tmp_path):
    folder, address = served
    download, output = Download(url=f"{address}/gone"), tmp_path / "out/mine.de"
    refused(download, output, rf"{address}/gone: 404.*mine\.de.*`mirror`")
    (folder / "mine.de").write_bytes(b"Hallo\n")
    fetch(download, output, mirror=folder)
    assert output.read_bytes() == b"Hallo\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [("page", "not a whole archive"), ("half", "not a whole archive"), ("escape", "refused")],
)
def test_a_faulty_archive_leaves_nothing(served, tmp_path, fault, message):
    folder, address = served
    archive = folder / "corpus.tgz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(__file__, "../x" if fault == "escape" else "x")
    whole = archive.read_bytes()
    faulty = {"page": b"<html>moved</html>", "half": whole[: len(whole) // 2], "escape": whole}
    archive.write_bytes(faulty[fault])
    download = Download(url=f"{address}/corpus.tgz")
    refused(download, tmp_path / "out/corpus.tgz", rf"{address}/corpus\.tgz is {message}")


def test_addresses_are_tried_until_one_gives_the_right_file(served, tmp_path):
    folder, address = served
    (folder / "stale").write_bytes(b"Hello\n")
    (folder / "right").write_bytes(b"Hallo\n")
    output, digest = tmp_path / "out/a.de", hashlib.sha256(b"Hallo\n").hexdigest()
    urls = [f"{address}/{name}" for name in ("gone", "stale", "right")]
    message = r"gone: 404.*stale has the SHA-256.*save it as a\.de"
    refused(Download(url=urls[:2], sha256=digest), output, message)
    fetch(Download(url=urls, sha256=digest), output, None)
    assert output.read_bytes() == b"Hallo\n"
    assert Download(url=urls).identity == Download(url=urls[0]).chosen()


def test_a_file_without_a_hash_is_held_to_its_first(served, tmp_path):
    folder, address = served
    download, output = Download(url=f"{address}/a"), tmp_path / "out/a.de"
    (folder / "a").write_bytes(b"Hallo\n")
    for _ in range(2):
        fetch(download, output, None)
        output.unlink()
    for name in ("a", "b", "a.de"):
        (folder / name).write_bytes(b"Hello\n")
    for mirror in (None, folder):
        with pytest.raises(UserError, match=r"its first download had.*a\.de\.sha256\.json"):
            fetch(download, output, mirror)
    assert not output.exists()
    fetch(Download(url=f"{address}/b"), output, None)
    assert output.read_bytes() == b"Hello\n"


def test_a_download_is_located_without_being_saved(served):
    folder, address = served
    download = Download(url=[f"{address}/gone", f"{address}/there"])
    with pytest.raises(UserError, match=r"gone does not answer: 404.*save it as a\.de"):
        locate("a.de", download, folder)
    (folder / "there").write_bytes(b"Hallo\n")
    assert locate("a.de", download, folder) == f"{address}/there"
    assert locate("there", download, folder) == str(folder / "there")


def test_optional_corpora_may_be_missing_and_are_then_named(served, corpora, prepare):
    spare = [{"downloads": "gone.tsv", "optional": True}, {"prefix": "absent", "optional": True}]
    settings = TOY_DATASET | {"train": ["data/train", *spare]}
    entries = {"gone.tsv": Download(url=f"{served[1]}/gone")}
    download = as_used(entries, [Dataset(**settings)])["gone.tsv"]
    fetch(download, Path("results/downloads/gone.tsv"), None)
    manifest = read_json(prepare(settings) / "train/binary.json")
    assert manifest["missing"] == ["gone.tsv", "absent.de"]
    assert manifest["pairs"] == len(Path("data/train.de").read_text().splitlines())
    needs_it = Dataset(**TOY_DATASET | {"train": {"downloads": "gone.tsv"}})
    assert not as_used(entries, [Dataset(**settings), needs_it])["gone.tsv"].optional


def test_faulty_monolingual_text_is_refused_as_it_is_fetched(served, tmp_path):
    folder, address = served
    (folder / "mono").write_bytes("one\ncafé\n".encode("latin-1"))
    entries, output = {"mono.en": Download(url=f"{address}/mono")}, tmp_path / "out/mono.en"

    def download(**limit):
        text = {"downloads": "mono.en", "run": "back", **limit}
        return as_used(entries, [Dataset(**TOY_DATASET, monolingual=text)])["mono.en"]

    refused(download(), output, "/mono, line 2: not UTF-8")
    fetch(download(max_lines=1), output, None)
    assert output.exists()
