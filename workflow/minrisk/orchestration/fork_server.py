"""Imports each step once for a whole local run, and forks a process for each job.

A small study's jobs would otherwise spend a tenth of its time on importing the same libraries.
Those read their number of threads as they are imported, so each number has a server of its own.
"""

import atexit
import gc
import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from threading import Thread

from minrisk.forked import BEGUN, FOLDER_VARIABLE, SUCCEEDED

# What a step imports only once it runs. torch's optimisers import its compiler.
LATER_IMPORTS = {"minrisk.steps.train": ("minrisk.training.job", "torch._dynamo")}


def start_servers(thread_counts: Iterable[int]) -> None:
    """They end with this process. macOS's libraries and CUDA's do not bear a fork."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    with suppress(OSError):  # jobs do without
        os.environ[FOLDER_VARIABLE] = folder = tempfile.mkdtemp(prefix="minrisk-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for threads in set(thread_counts):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(f"{folder}/{threads}")
                listener.listen()
                command = [sys.executable, "-m", __name__, str(listener.fileno())]
                server = subprocess.Popen(
                    command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
                )
            atexit.register(server.kill)


def _import_for(step: str) -> None:
    for module in (step, *LATER_IMPORTS.get(step, ())):
        import_module(module)
    del sys.modules[step]  # the fork runs it as __main__
    gc.freeze()


def _serve(listener: socket.socket) -> tuple[socket.socket, list[str]]:
    """Returns only in a fork, with its job's stand-in and command."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        stand_in = listener.accept()[0]
        try:
            with stand_in.makefile("rb") as lines:
                command, variables = json.loads(lines.readline())
            os.environ.update(variables)
            _import_for(command[0])
        except Exception:  # the job then starts by itself, meets the fault, and reports it
            break
        if not os.fork():
            listener.close()
            return stand_in, command
        stand_in.close()
    sys.exit()


def _stop_with(stand_in: socket.socket) -> None:
    with suppress(OSError):
        stand_in.recv(1)
    os.kill(os.getpid(), signal.SIGTERM)


def main(descriptor: int) -> None:
    # Ctrl-C is for the jobs, and a job's end for its stand-in.
    usual = {x: signal.signal(x, signal.SIG_IGN) for x in (signal.SIGINT, signal.SIGCHLD)}
    stand_in, (step, *arguments) = _serve(socket.socket(fileno=descriptor))
    for number, handler in usual.items():
        signal.signal(number, handler)
    os.register_at_fork(after_in_child=stand_in.close)  # its own workers may outlive it
    Thread(target=_stop_with, args=[stand_in], daemon=True).start()
    sys.argv[1:] = arguments
    with suppress(OSError):
        stand_in.send(BEGUN)
    runpy.run_module(step, run_name="__main__", alter_sys=True)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the next job need not wait for Python to end
    with suppress(OSError):
        stand_in.send(SUCCEEDED)


if __name__ == "__main__":
    main(int(sys.argv[1]))
