"""Config files as people save and type them."""

import pytest

from minrisk.errors import UserError
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config, read_config

CLEAN = "runs:\n  a: {note: grün}\n"


def test_a_config_from_windows_reads_as_the_clean_one(tmp_path):
    (tmp_path / "a.yaml").write_bytes(CLEAN.replace("\n", "\r\n").rstrip().encode("utf-8-sig"))
    assert read_config(tmp_path / "a.yaml") == {"runs": {"a": {"note": "grün"}}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        (b"runs:\n\ta: 1\n", "line 2: .*Indent with spaces"),
        (b'train: "C:\\Users\\me"\n', "line 1: .*with / between"),
        (b"runs:\n  a: 1\n  a: 2\n", "line 3: .*'a' is given twice"),
        ("runs:\n\xa0\xa0a: 1\n".encode(), "line 2: a no-break space"),
        (b"", "must hold a mapping"),
        (b"runs: &a\n  b: *a\n", "line 1: .*&a refers to itself"),
        (b"runs: &a\n  <<: *a\n", "line 1: .*&a refers to itself"),
        (b"runs:\n" + b"- " * 5000, "nested over 50 deep"),
        (b"runs: " + b"{a: " * 60 + b"}" * 60, "line 1: .*nested over 50 deep"),
        (b"runs: {[a]: 1}", "line 1: .*a key must be a name"),
        (b"a: 1\n---\nb: 2\n", "line 2: .*a second document"),
        (b"a: !!bool maybe\n", "is not valid YAML"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_config_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.yaml.*{message}"):
        read_config(tmp_path / "a.yaml")


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def loaded(text):
        (tmp_path / "config.yaml").write_text(text)
        return load_experiment(layered_config())

    return loaded


def test_names_and_numbers_are_read_as_typed(load):
    experiment = load(
        """
        runs:
          1.10: &base {dataset: demo, steps: 01000, clip: none}
          1.1: {<<: *base, steps: 1e4, clip: None, compile: yes}
          no: {init: 1.10, steps: 10_000, decode: {mbr: yes}}
          2024-01-01: {like: no, steps: "1e3", lr: [1e-4, 2.0e-4], decode: {mbr: off}}
          007: {init: 2024-01-01}
        studies: {true: {runs: [1.10, 1.1, no, 007], baseline: 1.10}}
        """
    )
    runs = [experiment.runs[name] for name in ("1.10", "1.1", "no", "2024-01-01")]
    assert [run.steps for run in runs] == [1000, 10_000, 10_000, 1000]
    assert (runs[0].clip, runs[1].clip, runs[1].compile, runs[2].init) == (None, None, True, "1.10")
    assert runs[2].decode.mbr and not runs[3].decode.mbr
    assert experiment.config.studies["true"].runs == ["1.10", "1.1", "no", "007"]
    points = ["2024-01-01.lr-0.0001", "2024-01-01.lr-0.0002"]
    assert experiment.registry.points("2024-01-01") == points


@pytest.mark.parametrize("setting", ["steps: yes", "steps: true", "lr: true", "steps: 1.5e0"])
def test_what_is_no_such_number_is_named(load, setting):
    with pytest.raises(UserError, match=rf"runs\.a\.{setting.partition(':')[0]}: "):
        load(f"runs: {{a: {{dataset: demo, {setting}}}}}")


def test_a_section_whose_entries_are_commented_out_changes_nothing(load):
    assert "demo-mle" in load("runs:\n#  mine: {dataset: demo}\n").runs


def test_an_unknown_name_gets_the_nearest_few_with_the_users_own_first(load):
    with pytest.raises(UserError, match=r"nearest names are: (zz|qq), (zz|qq)(, [^,]+){3}\.$"):
        load("runs: {qq: {dataset: demo}, zz: {init: baseline}}")
    with pytest.raises(UserError, match="Did you mean 'demo-mle'"):
        load("runs: {zz: {init: demo-mel}}")


def test_a_whole_entry_under_a_name_of_config_yaml_is_told_so(load, caplog):
    assert load("studies: {thesis: {seeds: [2]}, best: {seeds: [2]}}").config.studies["best"].cost
    assert not caplog.text
    experiment = load(
        "{studies: {thesis: {runs: [demo-mle]}},"
        " datasets: {iwslt14: {source: de, target: en, train: mine}}}"
    )
    assert experiment.config.studies["thesis"].cost
    assert "studies.thesis: minrisk ships one" in caplog.text and "`cost`" in caplog.text
    assert "takes the shipped `valid`, `tests`" in caplog.text


def test_an_entry_of_a_studys_own_file_gives_way_to_a_whole_one(load, caplog):
    experiment = load(
        "{datasets: {chat: {source: fr, target: es, train: mine}},"
        " downloads: {dev.json: {url: 'http://127.0.0.1/dev.json'}}}"
    )
    assert list(experiment.datasets["chat"].tests) == ["test"]
    assert experiment.downloads["dev.json"].sha256 is None
    assert "datasets.chat: minrisk ships one of this name too" in caplog.text
