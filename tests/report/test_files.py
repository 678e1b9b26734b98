"""The files that the table step writes, each opened as its reader would."""

import csv
import json
import os
import shutil
import subprocess

import pytest
from lxml import html
from sacrebleu import sentence_bleu, sentence_chrf

from by_hand import step
from made_up import MARKUP, REFERENCES, SOURCES, translations, write_study

NAME = "[$a_b$] 100% & <i>*"
STUDY = f"""
studies:
  toy:
    seeds: [1, 2]
    metrics: [length]
    baseline: toy_mle
    names: {{toy-mrt: "{NAME}"}}
    note: "{MARKUP} $\\\\frac{{$"
"""
# Uses the view as a reader does, and leaves the line numbers that each action shows.
READER = """<script>
const seen = {};
const look = (what) => seen[what] = [...document.querySelectorAll(".changes tbody tr")]
  .map((row) => [...row.cells].slice(0, 2).map((cell) => Number(cell.textContent)));
const [byLine, byChrf] = document.querySelectorAll(".changes th button");
look("opened");
byLine.click(); look("by line");
byLine.click(); look("by line, backwards");
document.querySelector(".more").click();
byChrf.click(); look("by chrF");
const search = document.querySelector(".changes input");
search.value = "SATZ nr. 11"; search.dispatchEvent(new Event("input")); look("searched");
document.body.dataset.seen = JSON.stringify(seen);
</script>"""
BEFORE, AFTER = translations(0.3, 1), translations(0.1, 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("report"))
        step("table", settings=write_study(STUDY, {"toy-mrt": 0.1}), output=folder)
    return folder


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_the_released_columns_keep_their_places(folder):
    table, comparisons = (rows_of(folder / f"{x}.tsv")[0] for x in ("table", "comparisons"))
    assert " ".join(table).startswith(
        "run test seed bleu chrf length_ratio paper_bleu paper_scale published init objective "
        "steps best_step training_seconds collapsed_at chosen bleu_signature chrf_signature"
    )
    assert " ".join(comparisons).startswith(
        "run baseline role test seeds bleu_difference low high p_value verdict"
    )
    assert "length" in table


def test_each_sentence_has_sacrebleus_scores(folder):
    rows = rows_of(folder / "sentences.tsv")
    assert len(rows) == 4 * len(REFERENCES)
    for row, hypothesis, reference in zip(rows, BEFORE, REFERENCES, strict=False):
        expected = [x(hypothesis, [reference]).score for x in (sentence_bleu, sentence_chrf)]
        assert [float(row["bleu"]), float(row["chrf"])] == pytest.approx(expected, abs=0.006)


def test_the_gain_by_length_covers_every_sentence_once(folder):
    rows = [row for row in rows_of(folder / "lengths.tsv") if row["metric"] == "bleu"]
    assert [(row["shortest"], row["longest"], row["sentences"]) for row in rows] == [
        (str(n), str(n + 1), "24") for n in range(6, 16, 2)
    ]
    assert all(float(x["low"]) < float(x["difference"]) < float(x["high"]) for x in rows)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_in_a_browser_the_changes_sort_and_search_and_text_stays_text(folder, tmp_path):
    (page := tmp_path / "report.html").write_text((folder / "report.html").read_text() + READER)
    command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    loaded = subprocess.run([*command, "--dump-dom", page], capture_output=True, timeout=120)
    tree = html.fromstring(loaded.stdout.decode())
    assert tree.findtext(".//title") == "toy: minrisk report"
    assert not tree.xpath("//script[@src] | //link | //i")
    assert [source[:15] for source in tree.xpath("//img/@src")] == ["data:image/png;"] * 6
    assert NAME in tree.xpath("//td/text()")
    assert SOURCES[110] in tree.xpath("//dd/text()")

    seen = json.loads(tree.body.get("data-seen"))
    lines = {what: [line for line, _ in rows] for what, rows in seen.items()}
    changed = [n + 1 for n in range(len(AFTER)) if BEFORE[n] != AFTER[n]]
    assert (lines["by line"], lines["by line, backwards"]) == (changed[:50], changed[:-51:-1])
    gains = [gain for _, gain in seen["by chrF"]]
    assert (gains, sorted(lines["by chrF"])) == (sorted(gains), changed)
    assert [gain for _, gain in seen["opened"]] == gains[:-51:-1]
    assert sorted(lines["searched"]) == [n for n in changed if str(n).startswith("11")]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_tables_compile(folder):
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "main.tex").write_text(start + r"\input{table}\par\input{paper}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert r"{[}\$a\_b\$] 100\% \&" in (folder / "paper.tex").read_text()
