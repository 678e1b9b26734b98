"""`minrisk check`, and what it rests on."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from minrisk.commands import check
from minrisk.config.datasets import Dataset, Text
from minrisk.data.alignment import misalignments
from minrisk.data.cleaning import length
from minrisk.data.lines import read_lines
from minrisk.data.splits import build_split
from minrisk.data.survey import Survey
from minrisk.errors import UserError
from toys import TOY_DATASET, write_pairs

LINES = st.text("aä1ж中 .,'-$_\u0301", max_size=14) | st.text(max_size=8)


@given(pairs=st.lists(st.tuples(LINES, LINES), min_size=1, max_size=12))
def test_the_survey_drops_what_cleaning_drops(tmp_path_factory, pairs):
    prefix = tmp_path_factory.getbasetemp() / "surveyed"
    write_pairs(prefix, pairs)
    corpora = {"train": str(prefix), "valid": {"every": 3}, "tests": {"test": str(prefix)}}
    clean = {"min_length": 2, "max_length": 6, "max_ratio": 1.5}
    dataset, dropped = Dataset(source="de", target="en", clean=clean, **corpora), Counter()
    dataset = dataset.with_text(Text(source="de", target="en", tokenizer={"de": "moses"}))
    kept = list(build_split(dataset, "train", dropped, 1))
    train = Survey(dataset).splits[0]
    assert (len(train.lengths[0]), train.dropped) == (len(kept), dropped)


def test_a_lost_line_is_located_and_aligned_text_passes():
    random = np.random.default_rng(0)
    source = random.integers(10, 200, 1000)
    target = (source * random.uniform(0.8, 1.2, 1000)).astype(int)
    assert misalignments(source, target) == []
    slipped = np.append(np.delete(target, 600), 50)
    assert misalignments(source, slipped) == [
        "about pairs 601 to 1,000: each source fits the target 1 earlier"
    ]
    assert "unrelated" in misalignments(source, random.permutation(target))[0]
    assert misalignments(*random.integers(4, 16, (2, 1000))) == []  # names in two scripts


def test_real_text_shows_misalignment_only_once_it_has_slipped(real_data):
    for name in ("mirror/train", "iwslt14-subset/train"):
        source, target = (
            list(map(len, read_lines(real_data / f"{name}.{code}.gz"))) for code in ("de", "en")
        )
        assert misalignments(source, target) == []
        assert "1 later" in misalignments(source, [*target[:5000], 0, *target[5000:-1]])[0]


def test_check_reports_on_the_text_and_writes_nothing(corpora, capsys):
    write_pairs("data/train", [("ja", "yes"), ("ja", "yes"), ("Tom", "Tom"), ("", "x")])
    write_pairs("data/news", [("Ja", "Yes"), ("nein danke", "no")])
    Path("mine.yaml").write_text(yaml.safe_dump({"datasets": {"mine": TOY_DATASET}}))
    arguments = Namespace(config=Path("mine.yaml"), datasets=[])
    check.main(arguments)
    printed = " ".join(capsys.readouterr().out.split())
    assert "train 3 1, max 1 1, max 1 1 1 valid" in printed
    assert "test news 2 2, max 2 1, max 1 0 0 1 " in printed
    assert "Dropped from training: 1 empty." in printed
    assert sorted(path.name for path in Path().iterdir()) == ["data", "mine.yaml"]
    Path("data/valid.en").write_text("one\n")
    with pytest.raises(UserError, match=r"valid\.de has 20 lines, but .*valid\.en has 1"):
        check.main(arguments)


def test_check_reads_monolingual_text(corpora, capsys):
    datasets = {
        "mine": TOY_DATASET | {"monolingual": {"files": "mono.en", "run": "back"}},
        "back": TOY_DATASET | {"source": "en", "target": "de"},
    }
    config = {"datasets": datasets, "runs": {"back": {"dataset": "back"}}}
    Path("mine.yaml").write_text(yaml.safe_dump(config))
    arguments = Namespace(config=Path("mine.yaml"), datasets=["mine"])
    Path("mono.en").write_text("one\n\ntwo\n")
    check.main(arguments)
    assert "Monolingual text: 2 lines." in capsys.readouterr().out
    Path("mono.en").write_text("one\ncafé\n", encoding="latin-1")
    with pytest.raises(UserError, match=r"mono\.en, line 2: not UTF-8"):
        check.main(arguments)


def checked(**changes):
    dataset = Dataset(**TOY_DATASET | changes)
    return "\n".join(check.report(dataset))


def test_check_shows_the_first_pair_and_what_would_be_lost(corpora):
    write_pairs("data/train", [("um 10:30", "at 10:30"), ("ja", "yes"), ("nein", "")])
    printed = checked()
    assert "data/train.en\n  German (de):  um 10:30\n  English (en): at 10:30" in printed
    assert "WARNING: cleaning drops 33% of data/train.de, data/train.en (1 empty)" in printed
    assert "tokenizer" not in printed
    only_training = {"valid": "data/train", "tests": {"test": "data/train"}}
    printed = checked(tokenizer={"en": "moses"}, lowercase=True, **only_training)
    assert "moses would change 3 of 9 English lines" in printed
    assert "Given:   at 10:30\n  Becomes: at 10: 30" in printed


def test_a_dataset_of_test_sets_alone_is_checked(corpora):
    assert "test news" in checked(train=[]) and "Dropped" not in checked(train=[])


@pytest.mark.parametrize("code", ["zh", "ja", "th"])
def test_unspaced_text_is_about_as_long_as_its_english(real_data, code):
    english, other = (
        np.array(list(map(length, read_lines(real_data / f"ntrex/news.{x}")))) for x in ("en", code)
    )
    assert np.median(other / english) == pytest.approx(1, abs=0.15)
    assert np.mean(np.maximum(other / english, english / other) > 2) < 0.02


def test_check_refuses_a_reward_that_cannot_be_imported(corpora):
    runs = {"own": {"init": "demo-mle", "objective": {"name": "mrt", "reward": "absent:score"}}}
    Path("mine.yaml").write_text(yaml.safe_dump({"runs": runs}))
    with pytest.raises(UserError, match=r"runs\.own: .*absent"):
        check.main(Namespace(config=Path("mine.yaml"), datasets=[]))
