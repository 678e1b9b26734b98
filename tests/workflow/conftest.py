import shutil

import pytest

import studies


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder of the toy study, run once, and what the run printed."""
    folder = studies.set_up(tmp_path_factory.mktemp("study"))
    return folder, studies.run(folder, verbose=False)


@pytest.fixture
def moved(finished, tmp_path):
    """The finished study in another place, to change freely. As with `cp -r`, times are lost."""
    return shutil.copytree(finished[0], tmp_path / "moved (1)", copy_function=shutil.copy)
