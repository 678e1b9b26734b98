from pathlib import Path
from types import SimpleNamespace

from minrisk.config import paths
from minrisk.orchestration.attempts import Attempts
from minrisk.run_state import RunState


def test_progress_earns_a_retry_and_only_failure_earns_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rule, run = SimpleNamespace(restart_times=2), SimpleNamespace(run="a", seed=1)
    attempts = Attempts(SimpleNamespace(is_main_process=True, get_rule=lambda name: rule), "", 100)
    state = RunState(Path(paths.run_folder("a", 1)))
    assert attempts.memory(run, 1) == 100
    endings = [
        ({"state": "interrupted", "first_step": 0, "saved": 7}, 100, 3),  # the time limit
        ({"first_step": 7, "saved": 10}, 200, 4),  # killed after a save
        ({"first_step": 10}, 300, 4),  # failed without progress
    ]
    for attempt, (status, megabytes, retries) in enumerate(endings, 2):
        state.begin()
        state.update(status)
        assert attempts.memory(run, attempt) == attempts.memory(run, attempt) == megabytes
        assert rule.restart_times == retries
