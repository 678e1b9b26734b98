import os
import shutil

import pytest
from filelock import FileLock

import studies


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder of the toy study, run once for all of pytest's workers, and what it printed."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder, printed = shared / "study", shared / "study.txt"
    with FileLock(shared / "study.lock"):
        if not printed.exists():
            printed.write_text(studies.run(studies.set_up(folder), verbose=False))
    return folder, printed.read_text()


@pytest.fixture
def moved(finished, tmp_path):
    """The finished study in another place, to change freely. As with `cp -r`, times are lost."""
    return shutil.copytree(finished[0], tmp_path / "moved (1)", copy_function=shutil.copy)
