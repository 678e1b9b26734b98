import shutil

import pytest

import in_process


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        in_process.set_up()
        in_process.run("mle", "mrt")
    return folder


@pytest.fixture
def finished(_trained, tmp_path, monkeypatch):
    """A working folder in which both toy runs are trained and scored. It is a plain copy."""
    monkeypatch.chdir(shutil.copytree(_trained, tmp_path / "study", copy_function=shutil.copy))


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_process.set_up()


@pytest.fixture
def plain_tables(tmp_path, monkeypatch):
    """A new working folder, whose tables come without the plots and the page that take so long."""

    def no_plots(report, gains, folder):
        for name in ("curves.png", "curves.pdf", "plots"):
            (folder / name).touch()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("minrisk.report.page.render", lambda *_: "")
    monkeypatch.setattr("minrisk.steps.table._plot", no_plots)
