import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import studies
from minrisk.forked import FOLDER_VARIABLE

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or bool(shutil.which("nvidia-smi")), reason="jobs are not forked here"
)
RUN = """
import os, sys
from minrisk.orchestration.fork_server import FOLDER_VARIABLE, start_servers
start_servers([1, 2])
print(os.environ[FOLDER_VARIABLE], flush=True)
sys.stdin.read()
"""
LIBRARY = "import os; IMPORTER, THREADS = os.getpid(), os.environ['OMP_NUM_THREADS']"
JOB = """
import json, os, pathlib, signal, sys, time
import library

def save(*_):
    time.sleep(0.2)
    pathlib.Path("saved").touch()
    sys.exit(75)

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, save)
    said = {"pid": os.getpid(), "importer": library.IMPORTER, "threads": library.THREADS}
    pathlib.Path("partial").write_text(json.dumps(said | {"arguments": sys.argv[1:]}))
    os.rename("partial", "said")
    if sys.argv[1] == "wait":
        time.sleep(60)
    if sys.argv[1] == "fail":
        sys.exit(3)
"""


class Run:
    def __init__(self, folder):
        self.folder, pipe = folder, subprocess.PIPE
        self.process = subprocess.Popen(
            [sys.executable, "-c", RUN], cwd=folder, stdin=pipe, stdout=pipe, text=True
        )
        self.sockets = self.process.stdout.readline().strip()

    def job(self, *arguments, threads=1):
        """Its stand-in, and what it says of itself."""
        (said := self.folder / "said").unlink(missing_ok=True)
        stand_in = subprocess.Popen(
            [sys.executable, "-m", "minrisk.forked", "job", *arguments],
            cwd=self.folder,
            env=os.environ | {FOLDER_VARIABLE: self.sockets, "OMP_NUM_THREADS": str(threads)},
        )
        studies.wait_for(said.exists, self.process)
        return stand_in, json.loads(said.read_text())


@pytest.fixture
def run(tmp_path):
    (tmp_path / "library.py").write_text(LIBRARY)
    (tmp_path / "job.py").write_text(JOB)
    with (run := Run(tmp_path)).process:
        yield run


def test_jobs_with_the_same_threads_share_their_imports(run):
    said = []
    for threads in (1, 1, 2):
        stand_in, found = run.job("a b", "é", threads=threads)
        assert stand_in.wait() == 0
        assert found["arguments"] == ["a b", "é"] and found["threads"] == str(threads)
        said.append(found)
    assert said[0]["importer"] == said[1]["importer"] != said[2]["importer"]
    assert len({x["pid"] for x in said} | {x["importer"] for x in said}) == 5


def test_a_job_that_fails_or_is_killed_fails_its_stand_in(run):
    assert run.job("fail")[0].wait() == 1
    stand_in, said = run.job("wait")
    os.kill(said["pid"], signal.SIGKILL)
    assert stand_in.wait(10) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stand_in_that_is_told_to_stop_waits_until_its_job_has_saved(run, number):
    stand_in, _ = run.job("wait")
    stand_in.send_signal(number)
    assert stand_in.wait(10) and (run.folder / "saved").exists()


def test_a_job_saves_and_stops_when_its_stand_in_is_killed(run):
    stand_in, said = run.job("wait")
    job = psutil.Process(said["pid"])
    stand_in.kill()
    stand_in.wait()
    job.wait(10)
    assert (run.folder / "saved").exists()


def test_a_job_without_a_server_runs_by_itself(run):
    stand_in, said = run.job("fail", threads=3)
    assert stand_in.wait() == 3 and said["pid"] == said["importer"] == stand_in.pid


def test_a_job_whose_import_fails_in_the_server_runs_by_itself(run):
    (run.folder / "library.py").write_text(f"{LIBRARY}\nassert os.getppid() == {os.getpid()}")
    stand_in, said = run.job("end")
    assert stand_in.wait() == 0 and said["pid"] == stand_in.pid


def test_the_servers_end_with_a_killed_run(run):
    def has_ended(server):
        with suppress(psutil.NoSuchProcess):
            return server.status() == psutil.STATUS_ZOMBIE
        return True

    servers = psutil.Process(run.process.pid).children()
    assert len(servers) == 2
    run.process.kill()
    psutil.wait_procs(servers, 3)
    shutil.rmtree(run.sockets)
    assert all(map(has_ended, servers))
