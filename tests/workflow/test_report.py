"""A study with seeds, controls, a sweep and another dataset's test set, and its report."""

import csv
import shutil
from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from statistics import fmean

import pytest

import in_process
import studies
from browser import DESKTOP, PHONE, reading
from made_up import MARKUP
from minrisk.config.decoding import Decoding
from minrisk.report.methods import search_text
from minrisk.storage import read_json
from toys import write_corpora, write_corpus

pytestmark = pytest.mark.slow

CHANGES = f"""
beams: [1, 2]
datasets:
  other: {{source: de, target: en, train: "a $b.tsv", tests: {{web: "a $b.tsv"}}}}
runs:
  toy_mle: {{precision: float32, save_every: 60, decode: {{beam: 1}}, valid_beam: 1}}
  toy-mrt: {{precision: float32, steps: 4, lr: [0.003, 1.0], warmup: 1, valid_beam: 1}}
  last:
    {{init: toy_mle, objective: mle, precision: float32, steps: 3, lr: 0.03, warmup: 1,
     select: last}}
studies:
  toy:
    runs: [toy_mle, last, toy-mrt]
    seeds: [1, 2]
    controls: true
    tests: [other/web]
    pool: false
    note: "{MARKUP} 100% {{a_b}}"
"""
VIEW = "details[open] > .changes"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("report"))
        write_corpora(data := Path(studies.DATA))
        write_corpus(data / "news", 90, seed=2, unseen=True)
        write_corpus(data / "web", 20, seed=3, unseen=True)
        sides = ((data / f"web.{x}").read_text().splitlines() for x in ("de", "en"))
        rows = zip(*sides, strict=True)
        Path("a $b.tsv").write_text("".join(f"{a}\t{b} {MARKUP}\n" for a, b in rows))
        in_process.configure(CHANGES, studies.CONFIG)
        in_process.run("toy")
    return folder


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with reading(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(params=[PHONE, DESKTOP])
def page(request, study, browser, tmp_path):
    """The report, sent on alone."""
    browser.resize(request.param)
    browser.open(Path(shutil.copy(study / "results/studies/toy/report.html", tmp_path)).as_uri())
    yield browser
    assert not browser.errors


def rows_of(study, name):
    with (study / "results/studies/toy" / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_each_run_is_compared_with_its_start_and_controls_on_each_test_set(study):
    bleu = defaultdict(list)
    for row in rows_of(study, "table.tsv"):
        bleu[row["run"], row["test"]].append(float(row["bleu"]))
    rows = rows_of(study, "comparisons.tsv")
    compared = [row for row in rows if (row["run"], row["metric"]) == ("toy-mrt", "bleu")]
    assert {(row["test"], row["role"]) for row in compared} >= {
        (test, role)
        for test in ("news", "other@web")
        for role in ("start", "more-mle", "constant", "equal-compute")
    }
    for row in compared:
        own, other = (fmean(bleu[run, row["test"]]) for run in ("toy-mrt", row["baseline"]))
        assert float(row["bleu_difference"]) == pytest.approx(own - other, abs=0.016)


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


def test_a_run_that_selects_its_last_step_shows_its_last_validation(study):
    row = next(row for row in rows_of(study, "table.tsv") if row["run"] == "last")
    curves = (read_json(study / f"results/runs/last/seed-{n}/model/curves.json") for n in (1, 2))
    last = [each["valid"][-1]["bleu"] for each in curves]
    assert (row["valid_metric"], float(row["valid_last"])) == ("bleu", pytest.approx(last[0], 1e-5))
    assert f"BLEU {fmean(last):.2f}" in (study / "results/studies/toy/table.md").read_text()


def changed_lines(study):
    """Those of the view that is open, each with its source."""
    before, after = (
        (study / f"results/runs/{run}/seed-1/news.txt").read_text().splitlines()
        for run in ("toy_mle", "last")
    )
    sources = (study / studies.DATA / "news.de").read_text().splitlines()
    return {n + 1: source for n, source in enumerate(sources) if before[n] != after[n]}


def listed(page, column=0):
    return page.each(f"{VIEW} tbody tr", f"Number(x.cells[{column}].textContent)")


def test_the_page_fits_the_window_and_its_sentences_can_be_read(page):
    page.each("details", "x.open = true")
    whole, window = page.each("html", "[x.scrollWidth, x.clientWidth]")[0]
    assert whole == window
    assert min(page.each(".changes dd", "x.clientWidth")) > 0.5 * window


def test_the_contents_lead_to_every_section(page):
    titles = page.each("h2")
    assert page.each("nav a", "document.querySelector(x.hash).textContent") == titles
    assert {"Sweeps", "BLEU against beam size", "What was run"} < set(titles)


def test_the_page_says_what_was_run(page):
    rows = page.each("#methods + div tr", "[...x.cells].map(cell => cell.textContent)")
    runs = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    assert {x["Languages"] for x in runs} == {"de → en"}
    mrt = next(x for x in runs if x["Run"] == "toy-mrt")
    assert (mrt["Start"], mrt["Seeds"], mrt["Search"]) == ("toy_mle", "1, 2", "greedy")
    assert mrt["Objective"].startswith("mrt, reward ")


def test_the_page_gives_the_hashes_of_the_users_files(page, study):
    hashes = dict(zip(page.each(".files dt"), page.each(".files dd"), strict=True))
    assert hashes["a $b.tsv"] == sha256((study / "a $b.tsv").read_bytes()).hexdigest()


def test_a_columns_decimal_points_stand_under_each_other(page):
    places = page.each(
        "#paper + p + .wide td:nth-child(2) .fraction",
        "[x.textContent, x.getBoundingClientRect().left]",
    )
    assert len({len(text) for text, _ in places}) > 1
    assert len({left for _, left in places}) == 1


def test_the_sentences_sort_and_showing_them_all_keeps_the_focus(page, study):
    changed, opened = list(changed_lines(study)), listed(page, 1)
    page.press(f"{VIEW} th button")
    assert listed(page) == changed[:50] != changed
    page.press(f"{VIEW} th button")
    assert listed(page) == changed[:-51:-1]
    page.press(f"{VIEW} .more")
    assert listed(page) == changed[::-1]
    top = page.value("document.activeElement.getBoundingClientRect().top")
    assert page.each(":focus", "x.className") == ["more"] and 0 <= top < page.value("innerHeight")
    page.press(f"{VIEW} th:nth-child(2) button")
    assert listed(page, 1) == sorted(listed(page, 1))
    assert opened == listed(page, 1)[:-51:-1]


def test_a_search_ignores_accents_and_case_and_marks_what_it_found(page, study):
    page.type(f"{VIEW} input", "FUNF sechs")
    found = [line for line, source in changed_lines(study).items() if "fünf sechs" in source]
    assert sorted(listed(page)) == found != []
    assert page.each(f"{VIEW} mark") == ["fünf sechs"] * len(found)
    page.type(f"{VIEW} input", " ")
    assert (len(listed(page)), page.each("mark")) == (50, [])


def test_after_going_back_the_box_and_the_list_agree(page, tmp_path):
    page.type(f"{VIEW} input", "fünf sechs")
    found = listed(page)
    (elsewhere := tmp_path / "elsewhere.html").write_text("<p>Another page")
    page.open(elsewhere.as_uri())
    page.back()
    assert (page.each(f"{VIEW} input", "x.value"), listed(page)) == (["fünf sechs"], found)


def test_the_latex_and_the_pdfs_come_out_of_the_page(page, study, tmp_path):
    folder, downloads = study / "results/studies/toy", tmp_path / "downloads"
    files = [*folder.glob("*.tex"), *folder.glob("**/*.pdf")]
    assert len(files) == 9
    page.send("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))
    for file in files:
        page.press(f'a[download="{file.name}"]')
        page.wait_for((downloads / file.name).exists)
        assert (downloads / file.name).read_bytes() == file.read_bytes()

    page.send(
        "Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"]
    )
    page.press("#paper ~ .latex .copy")
    page.wait_for(lambda: "Copied." in page.each(".latex output"))
    assert page.value("navigator.clipboard.readText()") == (folder / "paper.tex").read_text()


EVERYTHING = """
beams: []
runs:
  tuned: {reuse: toy_mle, decode: {beam: [1, 3], alpha: [0, 1]}}
  swept: {init: toy_mle, objective: mle, steps: 1, lr: [0.001, 0.002], select: loss}
studies:
  toy:
    runs: [toy_mle, tuned, swept]
    seeds: [1, 2]
    ensembles: [toy_mle]
    metrics: [{name: "own:words", args: {weight: 2}}]
    outside: {perfect: {news: my data (neu)/news.en}}
"""
OWN = """
def words(hypotheses, references, weight):
    return [weight * len(line.split()) for line in hypotheses]
"""


def test_tuned_decoding_an_ensemble_an_outside_system_and_a_users_metric(moved):
    studies.configure(moved, EVERYTHING)
    (moved / "own.py").write_text(OWN)
    write_corpus(moved / studies.DATA / "news", 30, seed=2, unseen=True)
    in_process.run_toy_study(moved)
    assert len(read_json(moved / "results/runs/swept/seed-1/model/sweep.json")) == 2
    rows = {(row["run"], row["seed"]): row for row in rows_of(moved, "table.tsv")}
    references = (moved / studies.DATA / "news.en").read_text().splitlines()
    words = 2 * len(" ".join(references).split()) / len(references)
    assert rows["perfect", "1"]["bleu"] == "100.00"
    assert float(rows["perfect", "1"]["own:words"]) == pytest.approx(words, rel=1e-5)
    assert [seed for run, seed in rows if run == "toy_mle.ensemble-1-2"] == ["1"]
    roles = {row["role"] for row in rows_of(moved, "comparisons.tsv")}
    assert roles == {"start", "decoding", "members", "outside"}
    chosen = read_json(moved / "results/runs/tuned/seed-1/decoding.json")[0]["decode"]
    report = (moved / "results/studies/toy/report.html").read_text()
    assert f"<td>{search_text(Decoding(**chosen))}, tuned</td>" in report

    source, runs = (moved / studies.DATA / "news.de").read_text(), moved / "results/runs"
    members = [runs / f"toy_mle/seed-{seed}/model" for seed in (1, 2)]
    for row, models in (
        ("tuned", [runs / "tuned/seed-1/model"]),
        ("toy_mle.ensemble-1-2", members),
    ):
        translated = studies.call(moved, [*studies.MINRISK, "translate", *models], source).stdout
        assert translated == (runs / row / "seed-1/news.txt").read_text()

    (moved / "own.py").write_text(OWN.replace("weight *", "weight +"))
    assert studies.planned(moved) == {"score_metrics": 8, "table": 1}
