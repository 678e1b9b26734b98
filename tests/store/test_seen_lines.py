"""No verdict rests on a line that a run or its rivals trained or were selected on."""

import random
from pathlib import Path

import pytest

import in_process
from minrisk.report.seen import wording
from toys import write_pairs

pytestmark = pytest.mark.usefixtures("plain_tables")


def pairs(first, count):
    """Each number gives its own pair."""
    lines = (random.Random(n).choices("abcdefgh", k=9) for n in range(first, first + count))
    return [(f"de {' '.join(x)}.", f"En {''.join(x)}, too.") for x in lines]


TRAIN, VALID, NEW = pairs(0, 120), pairs(200, 4), pairs(300, 12)


def judged(changes="{}", **texts):
    """The row of the study's one verdict."""
    Path("data").mkdir(exist_ok=True)
    for name, text in ({"train": TRAIN, "valid": VALID, "news": NEW} | texts).items():
        write_pairs(f"data/{name}", text)
    in_process.configure(changes)
    in_process.run("toy")
    (row,) = in_process.verdicts()
    return row


def counts(row):
    return int(row["lines"]), int(row["seen"])


def test_seen_lines_are_left_out_and_counted_but_stay_in_the_score():
    retyped = [(source.upper(), "Another.") for source, _ in TRAIN[:2]]
    same_target = [("Anders.", TRAIN[5][1].replace(",", " ,"))]
    row = judged(news=[*retyped, *NEW, *same_target, VALID[0]])
    assert counts(row) == (12, 4) and row["difference"]
    assert "12 unseen lines of 16" in Path("results/studies/toy/summary.txt").read_text()
    assert len(Path("results/runs/mrt/seed-1/news.txt").read_text().splitlines()) == 16


@pytest.mark.parametrize("dataset", ["{tests: {news: data/train}}", "{valid: data/news}"])
def test_a_test_set_that_was_trained_or_selected_on_gives_no_verdict_and_no_seeds(dataset):
    row = judged(
        f"datasets: {{toy: {dataset}}}\n"
        "runs: {mle: {seed: 1}}\nstudies: {toy: {seeds: {up_to: 4}}}"
    )
    assert (row["verdict"], row["lines"], row["difference"]) == ("cannot tell", "0", "")
    assert "Give it a test set of new text." in row["note"]
    assert Path("results/studies/toy/comparisons.tsv").read_text() == ""
    assert len(list(Path("results/store/table").iterdir())) == 1


def test_what_the_start_trained_on_is_seen_though_the_run_holds_it_out():
    changes = """
        datasets: {later: {like: toy, train: data/later, tests: {held: {hold_out: 20}}}}
        runs: {mrt: {dataset: later}}
        studies: {toy: {controls: true}}
    """
    row = judged(changes, later=[*TRAIN[:20], *pairs(400, 60)])
    held = Path("results/data/later@toy/binary/test-held/raw-source.txt").read_text().splitlines()
    seen = len({source for source, _ in TRAIN} & {*held})
    assert counts(row) == (20 - seen, seen) and seen
    assert Path("results/runs/mle.tuned-search-later/seed-1/decoding.json").exists()


def test_references_in_monolingual_text_are_seen():
    changes = """
        datasets:
          toy:
            tests: {news: {prefix: data/news, references: [data/second.en]}}
            monolingual: {files: data/mono.en, run: back}
            clean: {max_ratio: null}
          back: {like: toy, source: en, target: de, tests: {news: data/news}, monolingual: null}
          other: {source: de, target: en, tests: {far: data/far}}
        runs: {back: {like: mle, dataset: back, steps: 30, lr: 0.03, warmup: 1}}
        studies: {toy: {tests: [other]}}
    """
    second, far = pairs(500, 12), pairs(600, 12)
    row = judged(changes, second=second, far=far, mono=[*second[:3], *far[:2], *pairs(700, 5)])
    assert counts(row) == (19, 5)


def test_a_reversed_dataset_holds_out_the_same_pairs():
    """Some sources have two translations, and some translations two sources."""
    Path("data").mkdir()
    crossed = [(TRAIN[n][0], TRAIN[n + 1][1]) for n in range(60)]
    write_pairs("data/train", [*TRAIN, *crossed])
    forward = "{source: de, target: en, train: data/train, tests: {test: {hold_out: 30}}}"
    reverse = "{like: mine, source: en, target: de}"
    in_process.configure(f"datasets: {{mine: {forward}, reverse: {reverse}}}", base={})
    for split in ("train", "valid", "test-test"):
        mine, back = (Path(f"results/data/{x}/tokenized/{split}") for x in ("mine", "reverse"))
        in_process.run(str(mine), str(back))
        assert (mine / "source.txt").read_text() == (back / "target.txt").read_text()
        assert (mine / "target.txt").read_text() == (back / "source.txt").read_text()


def test_tokenising_hides_no_line_and_other_words_are_other_lines():
    assert wording("It’s  “ÜBER”.") == wording("it &apos;s &quot; über &quot; .")  # noqa: RUF001
    assert len(set(map(wording, ["किताब", "कताब", "Nr. 1", "Nr. 2", ":)", ":("]))) == 6
