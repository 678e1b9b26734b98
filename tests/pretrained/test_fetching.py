"""Models from folders, the mirror, and a hub on the loopback address."""

import json
import pickle
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file

from minrisk.config.starts import Start
from minrisk.data.pretrained.hub import fetch_model
from minrisk.errors import UserError
from minrisk.models.pretrained.loading import load_pretrained
from tiny_models import tiny_codec, transformers_folder

REFUSALS = {
    "gated": (403, "GatedRepo"),
    "absent": (404, "RepoNotFound"),
    "old": (404, "RevisionNotFound"),
    "forbidden": (403, ""),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        status, code = next(x for name, x in REFUSALS.items() if f"owner/{name}" in self.path)
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, download = (
            f"http://127.0.0.1:{server.server_port}",
            huggingface_hub.snapshot_download,
        )

        def from_loopback(name, **options):
            return download(
                name, **options, endpoint=address, cache_dir=tmp_path / "cache", token=False
            )

        monkeypatch.setattr(huggingface_hub, "snapshot_download", from_loopback)
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("owner/gated", "is a gated model. Accept its terms"),
        ("owner/absent", "neither a folder nor a model on the Hugging Face hub"),
        ("my model", "neither a folder nor a model"),
        ("owner/old", "has no revision 'v2'"),
        ("owner/forbidden", "could not get the model owner/forbidden.*under `mirror`"),
    ],
)
def test_the_hubs_refusals_are_explained(hub, name, message, tmp_path):
    with pytest.raises(UserError, match=message):
        fetch_model(Start(pretrained=name, revision="v2"), None, tmp_path)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(transformers_folder("t5"), tmp_path / "mirror/owner/gated")


def test_the_mirror_comes_first_and_no_code_is_copied(hub, copy, tmp_path):
    (copy / "modeling.py").touch()
    origin = fetch_model(Start(pretrained="owner/gated"), tmp_path / "mirror", tmp_path / "out")
    assert (origin["name"], len(origin["sha256"])) == ("owner/gated", 64)
    assert not list(tmp_path.glob("out/*.py"))


def test_a_model_that_needs_its_own_code_is_refused(copy, tmp_path):
    (copy / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}})
    )
    with pytest.raises(UserError, match="needs code of its own"):
        fetch_model(Start(pretrained=str(copy)), None, tmp_path / "out")


class Planted:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_pickle_loads_only_if_it_holds_just_weights(copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights, frame = load_file(copy / "model.safetensors"), tiny_codec("t5").frame
    torch.save(weights, copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    assert load_pretrained(copy, frame, None).network.shared.weight.equal(weights["shared.weight"])
    (copy / "pytorch_model.bin").write_bytes(pickle.dumps(Planted(), protocol=2))
    with pytest.raises(UserError, match="holds more than weights"):
        load_pretrained(copy, frame, None)
    assert not Path("ran").exists()


@pytest.mark.parametrize("other", ["cut", "marian"])
def test_faulty_weights_are_named(copy, other):
    stored = transformers_folder("t5" if other == "cut" else other) / "model.safetensors"
    (copy / "model.safetensors").write_bytes(stored.read_bytes()[: 999 if other == "cut" else None])
    with pytest.raises(UserError, match=f"{copy}: .*its weights"):
        load_pretrained(copy, tiny_codec("t5").frame, None)
