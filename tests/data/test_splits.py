"""Cleaning, held-out splits and batches."""

from collections import Counter

import numpy as np
import pytest

from minrisk.config.datasets import Dataset
from minrisk.config.presets import Presets
from minrisk.data.batching import Batches
from minrisk.data.splits import build_split
from minrisk.errors import UserError
from toys import TOY_DATASET, pairs_of, sentences, write_pairs


def built(split, threads=1, **settings):
    counts = Counter()
    examples = build_split(Dataset(**TOY_DATASET | settings), split, counts, threads)
    return [example[:2] for example in examples], counts


def test_training_pairs_are_dropped_with_a_reason_and_test_pairs_never(corpora):
    pairs = [("a b", "c d e"), ("", "x"), ("a", "x y"), ("a b c d e", "a b c d e")]
    write_pairs("data/train", pairs)
    write_pairs("data/news", pairs)
    clean = {"max_length": 4, "max_ratio": 1.5}
    assert built("train", clean=clean) == (
        pairs[:1],
        {"empty": 1, "length ratio": 1, "too long": 1},
    )
    assert built("test-news", clean=clean) == (pairs, {})


def test_no_source_sentence_is_in_two_splits(corpora):
    write_pairs(
        "data/train", [(f"{word} {n}", f"{word} x") for n in range(50) for word in ("a", "A")]
    )
    settings = {"valid": {"hold_out": 5}, "tests": {"news": {"hold_out": 10}}}
    splits = [built(split, **settings)[0] for split in ("train", "valid", "test-news")]
    assert list(map(len, splits)) == [70, 10, 20]
    assert sum(len({source.lower() for source, _ in split}) for split in splits) == 50
    with pytest.raises(UserError, match="only 50 distinct"):
        built("train", valid={"hold_out": 50})


def test_a_lone_corpus_is_split_by_seed(corpora):
    write_pairs("data/train", [(f"a {n}", "x y") for n in range(200)])

    def splits(**settings):
        dataset = Dataset(source="de", target="en", train="data/train", **settings)
        return [set(build_split(dataset, name, Counter(), 1)) for name in dataset.splits]

    train, valid, test = splits()
    assert (len(train), len(valid), len(test), len(train | valid | test)) == (180, 10, 10, 200)
    assert splits() == [train, valid, test] != splits(split_seed=1)


def test_every_nth_clean_pair_goes_to_validation(corpora):
    write_pairs("data/train", [("", "dropped first"), *((str(n), "x") for n in range(1, 8))])
    train, valid = (built(split, valid={"every": 3})[0] for split in ("train", "valid"))
    assert ["".join(source for source, _ in split) for split in (train, valid)] == ["12457", "36"]


def test_parallel_tokenising_keeps_the_order(corpora):
    pairs = [(f"a {n}", f"b {n}") for n in range(7000)]
    write_pairs("data/train", pairs)
    assert built("train", threads=2, tokenizer="none")[0] == pairs


def batches_for(seed=1, **settings):
    lengths = np.random.default_rng(0).integers(2, 30, (2, 500))
    run = Presets().resolve(settings, "", finetuning=False)
    return Batches(pairs_of(*map(sentences, lengths)), run, seed, run.max_length)


@pytest.mark.parametrize("size", [{"batch_tokens": 100}, {"batch_sentences": 16}])
def test_each_epoch_holds_each_pair_once_in_a_new_order(size):
    batches = batches_for(**size, max_length=25)
    count = int(batches.steps_per_epoch)
    first, second = (
        np.concatenate([batches.update(start + step)[0].lines for step in range(count)]).tolist()
        for start in (1, count + 1)
    )
    short = np.maximum(batches.sources.lengths, batches.targets.lengths) <= 26
    assert sorted(first) == sorted(second) == np.flatnonzero(short).tolist()
    assert first != second


def test_a_batch_depends_only_on_the_seed_and_the_step():
    walked, jumped, other = (
        batches_for(seed, batch_tokens=300, accumulate=2) for seed in (1, 1, 2)
    )
    update = [walked.update(step) for step in range(1, 41)][-1]
    assert update[1].lines.tolist() == jumped.update(40)[1].lines.tolist()
    assert update[1].lines.tolist() != other.update(40)[1].lines.tolist()
    assert update[0].total_tokens == sum(len(batch.targets.tokens) for batch in update)


def test_a_budget_below_one_sentence_still_gives_batches():
    batches = batches_for(batch_tokens=3)
    assert all(len(batches.update(step)[0]) for step in range(1, 50))


def test_fit_length_keeps_the_training_pairs_within_a_tenth_of_their_source(corpora):
    pairs = [("abcde fghij", "abc def ghi jk"), ("abcde fghij", "abcdefghijkl"), ("abc", "ab")]
    write_pairs("data/train", pairs)
    write_pairs("data/news", pairs)
    assert built("train", clean={"fit_length": True}) == (pairs[:1], {"unfitting length": 2})
    assert built("test-news", clean={"fit_length": True})[0] == pairs
