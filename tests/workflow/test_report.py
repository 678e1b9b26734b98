"""A study with seeds, controls, a sweep and another dataset's test set, and its report."""

import csv
import shutil
import subprocess

import pytest
from lxml import html

import studies
from minrisk.storage import read_json

MARKUP = "=1 <script>document.title='ran'</script>"
CHANGES = f"""
beams: [1, 2]
datasets:
  other: {{source: de, target: en, train: "a $b.tsv", tests: {{web: "a $b.tsv"}}}}
runs: {{toy-mrt: {{steps: 10, lr: [0.003, 1.0]}}}}
studies: {{toy: {{controls: true, tests: [other/web], note: "{MARKUP} 100% {{a_b}}"}}}}
"""


@pytest.fixture(scope="module")
def study(finished, tmp_path_factory):
    folder = shutil.copytree(finished[0], tmp_path_factory.mktemp("report") / "study")
    sources, targets = ((folder / studies.DATA / f"valid.{x}").read_text() for x in ("de", "en"))
    rows = zip(sources.splitlines(), targets.splitlines(), strict=True)
    (folder / "a $b.tsv").write_text("".join(f"{a}\t{b} {MARKUP}\n" for a, b in rows))
    studies.configure(folder, CHANGES)
    studies.run(folder)
    return folder


def rows_of(study, name):
    with (study / "results/studies/toy" / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_each_run_is_compared_with_its_start_and_controls_on_each_test_set(study):
    bleu = {(row["run"], row["test"]): float(row["bleu"]) for row in rows_of(study, "table.tsv")}
    compared = [row for row in rows_of(study, "comparisons.tsv") if row["run"] == "toy-mrt"]
    assert [(row["test"], row["role"]) for row in compared] == [
        (test, role) for test in ("news", "other@web") for role in ("start", "more-mle", "constant")
    ]
    for row in compared:
        difference = bleu["toy-mrt", row["test"]] - bleu[row["baseline"], row["test"]]
        assert float(row["bleu_difference"]) == pytest.approx(difference, abs=0.016)


def test_a_sweep_keeps_its_best_validation_and_a_rate_of_one_collapses(study):
    points = [study / f"results/runs/toy-mrt.lr-{lr}/seed-1/model" for lr in (0.003, 1.0)]
    gentle, wild = (read_json(point / "provenance.json") for point in points)
    chosen = read_json(study / "results/runs/toy-mrt/seed-1/model/provenance.json")
    assert chosen["best"]["bleu"] == max(gentle["best"]["bleu"], wild["best"]["bleu"])
    assert (bool(gentle["collapse"]), wild["best"]["step"]) == (False, 0)
    assert "validation BLEU fell" in wild["collapse"]["signs"][0]
    assert "COLLAPSED" in studies.journal(study, "toy-mrt.lr-1.0")


def test_tensorboard_has_the_curves(study):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = study / "results/runs/toy-mrt.lr-0.003/seed-1"
    board, curves = EventAccumulator(str(run / "tensorboard")), read_json(run / "model/curves.json")
    for name in ("reward", "entropy", "distinct", "length_ratio"):
        shown = [event.value for event in board.Reload().Scalars(f"train/{name}")]
        assert shown == pytest.approx([point[name] for point in curves["train"]])


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_report_loads_alone_in_a_browser_and_text_stays_text(study, tmp_path):
    page = shutil.copy(study / "results/studies/toy/report.html", tmp_path)
    command = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
    loaded = subprocess.run([*command, "--dump-dom", page], capture_output=True, timeout=120)
    tree = html.fromstring(loaded.stdout.decode())
    assert tree.findtext(".//title") == "toy: minrisk report"
    assert not tree.xpath("//script | //link")
    assert MARKUP in tree.xpath("//p")[0].text_content()
    assert any(MARKUP in cell.text_content() for cell in tree.xpath("//dd"))
    assert [source[:15] for source in tree.xpath("//img/@src")] == ["data:image/png;"] * 5
    findings = tree.xpath("//ul[@class='findings']/li/@class")
    collapsed = {row["run"] for row in rows_of(study, "table.tsv") if row["collapsed_at"]}
    assert findings.count("collapsed") == len(collapsed)
    assert len(findings) - len(collapsed) == len(rows_of(study, "comparisons.tsv"))
    assert "Source is in training" in tree.text_content()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles(study, tmp_path):
    shutil.copy(study / "results/studies/toy/table.tex", tmp_path)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + r"\input{table}\end{document}")
    studies.call(tmp_path, ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"])
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")
