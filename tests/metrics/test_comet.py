"""`comet` against its real package, on tiny random checkpoints."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from minrisk.config.rewards import RewardSettings
from minrisk.errors import UserError
from minrisk.metrics.rewards import text_reward

SOURCES = ["Good morning!", 'He said "no" twice.', "Good morning!", "Thanks", "Thanks"]
HYPOTHESES = ["Guten Morgen!", "Er sagte zweimal „nein“.", "Guten Morgen!", "", "Danke 🙂"]
REFERENCES = ["Morgen!", "Zweimal sagte er nein.", "Morgen!", "Danke", "Danke"]
PYTHON = os.environ.get("MINRISK_TEST_COMET")


def comet(model, python=PYTHON, **settings):
    return text_reward(
        RewardSettings(name="comet", model=str(model), python=python, **settings), "de"
    )


@pytest.mark.skipif(not PYTHON, reason="MINRISK_TEST_COMET does not name a Python with COMET")
def test_its_scores_are_those_of_comets_own_predict(tmp_path):
    lines = zip(SOURCES, HYPOTHESES, REFERENCES, strict=True)
    samples = json.dumps([dict(zip(("src", "mt", "ref"), x, strict=True)) for x in lines])
    command = [PYTHON, "-I", Path(__file__).with_name("tiny_comet.py"), tmp_path, samples]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = json.loads(done.stdout.splitlines()[-1])
    for name, references in (("tiny-comet", REFERENCES), ("tiny-kiwi", None)):
        assert len({round(x, 4) for x in expected[name]}) == 4
        found = comet(tmp_path / name)(SOURCES, HYPOTHESES, references)
        assert found == pytest.approx(expected[name], abs=1e-5)


@pytest.mark.parametrize(
    ("model", "needs"),
    [(None, True), ("Unbabel/wmt22-cometkiwi-da", False), ("x/comet-qe-da", False)],
)
def test_a_models_name_says_whether_it_reads_references(model, needs):
    assert RewardSettings(name="comet", model=model).needs_references == needs


def test_each_way_of_failing_to_start_is_named(tmp_path):
    def failure(python):
        with pytest.raises(UserError) as error:
            comet(tmp_path, python)(SOURCES, HYPOTHESES, REFERENCES)
        return str(error.value)

    assert "pip install unbabel-comet" in failure(None)
    assert "there is no Python at nowhere/python" in failure("nowhere/python")
    assert "lacks checkpoints/model.ckpt" in failure(sys.executable)
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/model.ckpt").touch()
    assert "No module named 'comet'" in failure(sys.executable)


def test_the_worker_is_offline_unless_it_has_to_fetch_and_its_death_is_for_memory(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/model.ckpt").touch()
    python, starts = tmp_path / "python", tmp_path / "starts"
    python.write_text(
        f'#!/bin/sh\necho "offline $HF_HUB_OFFLINE" >> "{starts}"\n'
        '[ -z "$HF_HUB_OFFLINE" ] || exit 1\necho true; read samples; kill -9 $$\n'
    )
    python.chmod(0o755)
    with pytest.raises(OSError, match="comet was killed") as error:
        comet(tmp_path, str(python))(SOURCES, HYPOTHESES, REFERENCES)
    assert error.value.errno == errno.ENOMEM
    assert starts.read_text().split() == ["offline", "1", "offline"]
