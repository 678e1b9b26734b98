import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml

import studies
from minrisk.config.corpora import Download
from minrisk.data import downloads
from minrisk.data.downloads import fetch
from minrisk.errors import UserError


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
