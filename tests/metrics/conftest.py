import json
import sys

import pytest

from minrisk import cli


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `minrisk WORDS --json`."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["minrisk", *map(str, words), "--json"])
        monkeypatch.setattr(cli, "log_to_terminal", lambda label: None)
        cli.main()
        return json.loads(capsys.readouterr().out)

    return run
