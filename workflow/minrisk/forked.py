"""`python -m minrisk.forked MODULE ARG ...` runs that module in a fork of the run's fork server.

It stands in for the job: it lasts as long, fails if that does, and stops it when told to stop.
Where no server answers, as on a cluster's node, it becomes `python -m MODULE ARG ...`.
"""

import json
import os
import signal
import socket
import sys
from contextlib import suppress

FOLDER_VARIABLE = "MINRISK_FORK_SERVERS"  # it has a socket for each number of threads
BEGUN, SUCCEEDED = b"b", b"s"


def _hand_over(command: list[str], server: socket.socket) -> bool:
    """Returns whether a fork has begun the job."""
    try:
        server.connect(f"{os.environ[FOLDER_VARIABLE]}/{os.environ['OMP_NUM_THREADS']}")
        server.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
        return server.recv(1) == BEGUN
    except (KeyError, OSError):
        return False


def main(command: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX) as job:
        if not _hand_over(command, job):
            os.execv(sys.executable, [sys.executable, "-m", *command])

        def stop(*_: object) -> None:
            with suppress(OSError):
                job.shutdown(socket.SHUT_WR)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        sys.exit(job.recv(1) != SUCCEEDED)


if __name__ == "__main__":
    main(sys.argv[1:])
