"""The files that the table step writes, each opened as its reader would."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from sacrebleu import sentence_bleu, sentence_chrf

from browser import PHONE, reading
from by_hand import step
from made_up import MARKUP, REFERENCES, SOURCES, translations, write_study
from minrisk.config import paths
from minrisk.storage import write_lines

NAME = "[$a_b$] 100% & <i>*"
STUDY = f"""
studies:
  toy:
    seeds: [1, 2, 3]
    metrics: [length]
    baseline: toy_mle
    names: {{toy-mrt: "{NAME}"}}
    note: "{MARKUP} $\\\\frac{{$"
"""
BEFORE = translations(0.3, 1)
SAMPLES = [
    {"step": 10, "source": "b", "text": "late", "reward": 0.1},
    {"step": 5, "source": MARKUP, "text": "worst", "reward": -1.5},
    {"step": 5, "source": "b", "text": "other", "reward": 0.25},
    {"step": 5, "source": MARKUP, "text": "<i>best</i>\u2028", "reward": 0.75},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("report"))
        request = write_study(STUDY, {"toy-mrt": 0.1})
        for seed, samples in ((2, SAMPLES), (3, SAMPLES[:1])):
            lines = [json.dumps(sample, ensure_ascii=False) for sample in samples]
            write_lines(Path(paths.model("toy-mrt", seed), "samples.jsonl"), lines)
        step("table", settings=request, output=folder)
    return folder


@pytest.fixture(scope="module")
def page(folder):
    with reading(folder / "profile") as browser:
        browser.resize(PHONE)
        browser.open((folder / "report.html").as_uri())
        yield browser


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
    assert len(rows) == 6 * len(REFERENCES)
    for row, hypothesis, reference in zip(rows, BEFORE, REFERENCES, strict=False):
        expected = [x(hypothesis, [reference]).score for x in (sentence_bleu, sentence_chrf)]
        assert [float(row["bleu"]), float(row["chrf"])] == pytest.approx(expected, abs=0.006)


def test_the_gain_by_length_covers_every_sentence_once(folder):
    rows = [row for row in rows_of(folder / "lengths.tsv") if row["metric"] == "bleu"]
    assert [(row["shortest"], row["longest"], row["sentences"]) for row in rows] == [
        (str(n), str(n + 1), "24") for n in range(6, 16, 2)
    ]
    assert all(float(x["low"]) < float(x["difference"]) < float(x["high"]) for x in rows)


def test_the_gains_by_length_add_up_to_the_whole_gain(folder):
    shares = [x for x in rows_of(folder / "lengths.tsv") if x["metric"] == "bleu"]
    whole = next(x for x in rows_of(folder / "comparisons.tsv") if x["metric"] == "bleu")
    total = sum(float(share["difference"]) for share in shares)
    assert total == pytest.approx(float(whole["difference"]), abs=0.0051)


def test_the_pdfs_embed_truetype_fonts_and_no_type_3(folder):
    pdfs = [path.read_bytes() for path in folder.glob("**/*.pdf")]
    assert len(pdfs) == 6
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in pdfs)


def test_in_a_browser_text_stays_text_and_nothing_is_fetched(page):
    assert page.value("document.title") == "toy: minrisk report"
    assert not page.each("script[src], link, i")
    assert page.each("img", "x.src.slice(0, 15)") == ["data:image/png;"] * 6
    assert NAME in page.each("td")
    page.type(".changes input", "nr. 111, =1 <script>")
    assert page.each(".changes dd")[0] == SOURCES[110]
    assert page.each("mark") == ["Nr. 111, =1 <script>"]


def test_a_match_is_marked_across_the_edge_of_an_edit(page):
    page.type(".changes input", "Nr. 111,")
    before, edit = page.each(".changes del", "[x.previousSibling?.data, x.textContent]")[-1]
    query = before[-4:] + edit[:3]
    page.type(".changes input", query)
    marks = page.each(
        ".changes dd:has(del mark)", "[...x.querySelectorAll('mark')].map(y => y.textContent)"
    )
    assert [before[-4:], edit[:3]] in marks


def test_samples_are_folded_away_by_step_and_source_with_the_best_first(page):
    run = "#samples + p + details"
    assert not page.each(f"{run}[open], {run} [open]")
    assert page.each(f"{run} :is(summary, p, dt, dd)") == [
        f"{NAME}, seed 2",
        *("Step 5", MARKUP, "0.75", "<i>best</i>\u2028", "-1.5", "worst", "b", "0.25", "other"),
        *("Step 10", "b", "0.1", "late"),
    ]
    assert len(page.each("details:has(> details > .samples)")) == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_tables_compile_with_their_decimal_points_under_each_other(folder):
    # Each decimal point logs where it was set.
    logged = r"\pdfsavepos\write-1{point \the\pdflastxpos}."
    paper = (folder / "paper.tex").read_text()
    (folder / "logged.tex").write_text(re.sub(r"(?<=[\d&])\.(?=\d)", lambda _: logged, paper))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "main.tex").write_text(start + r"\input{table}\par\input{logged}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert r"{[}\$a\_b\$] 100\% \&" in paper

    points = re.findall(r"point (\d+)", (folder / "main.log").read_text())
    start, run, differences = points[:6], points[6:12], points[12:]  # of 3 means and deviations
    assert start == run
    assert differences and set(differences) <= set(run[::2])
