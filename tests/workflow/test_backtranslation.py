"""The finished toy run as the reverse model of an English-German dataset, which uses MBR too."""

import re

import pytest

import minrisk
import studies
from in_process import run_toy_study
from minrisk.errors import UserError
from minrisk.jobs.targets import plan_targets
from minrisk.planning.experiment import load_experiment
from minrisk.storage import read_json
from studies import DATA
from toys import TOY_DATASET, write_corpus

CHANGES = f"""
beams: []
datasets:
  back:
    like: toy
    source: en
    target: de
    clean: {{max_pairs: 20}}
    tests: {{news: {DATA}/news, bare: {{source_only: {DATA}/valid.en}}}}
    monolingual: {{files: [{DATA}/mono.de, {DATA}/news.de], run: toy_mle, shards: 2, ratio: RATIO}}
runs:
  back: {{like: toy_mle, dataset: back, steps: 10}}
  back-mbr: {{reuse: back, decode: {{mbr: {{samples: 3, reward: chrf}}}}}}
studies: {{toy: {{runs: [back, back-mbr]}}}}
"""


@pytest.mark.slow
def test_monolingual_text_is_translated_in_shards_and_mixed_in(moved):
    write_corpus(moved / DATA / "mono", 100, seed=5)
    studies.configure(moved, CHANGES.replace("RATIO", "10"))
    printed = run_toy_study(moved)
    shards = sorted(moved.glob("results/data/back/synthetic/shard-*/text"))
    sources, targets = (
        [line for shard in shards for line in (shard / name).read_text().splitlines()]
        for name in ("source.txt", "target.txt")
    )
    dropped = sum(sum(read_json(shard / "counts.json")["dropped"].values()) for shard in shards)
    assert (len(shards), len(targets) + dropped) == (2, 130)
    tests = (moved / "results/data/back/tokenized/test-news/target.txt").read_text().splitlines()
    assert targets and not set(targets) & set(tests)
    reverse = minrisk.load(moved / "results/runs/toy_mle/seed-1/model")
    assert sources == reverse.translate(targets) and len(set(sources)) > 5
    assert read_json(moved / "results/runs/back/seed-1/model/provenance.json")["pairs"] == 220
    log = moved / "results/logs/decode/back-mbr/seed-1/news.log"
    assert "with MBR over 3 samples" in log.read_text()
    assert re.search(r"^back-mbr: ", printed, re.MULTILINE)

    studies.configure(moved, CHANGES.replace("RATIO", "5"))
    expected = {"pretrain": 1, "copy_model": 1, "decode": 4, "score": 4, "table": 1}
    assert studies.planned(moved) == expected


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"back": {"like": "toy"}}, "back must translate en to de"),
        ({"back": {"like": "toy", "source": "en", "target": "de"}}, "back must translate de to en"),
    ],
)
def test_a_reverse_run_must_go_the_other_way(datasets, message):
    toy = studies.CONFIG["datasets"]["toy"] | {"monolingual": {"files": "x", "run": "back"}}
    config = {"datasets": {"toy": toy, **datasets}, "runs": {"back": {"dataset": "back"}}}
    with pytest.raises(UserError, match=message):
        load_experiment(config)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"one\ncaf\xe9\n", "line 2: not UTF-8"), (b"\n", "is empty"), (b"one\n", "too few")],
)
def test_faulty_monolingual_text_is_found_while_planning(corpora, content, message):
    (corpora / "mono.en").write_bytes(content)
    datasets = {
        "toy": TOY_DATASET | {"monolingual": {"files": "data/mono.en", "run": "back"}},
        "back": TOY_DATASET | {"source": "en", "target": "de"},
    }
    experiment = load_experiment({"datasets": datasets, "runs": {"back": {"dataset": "back"}}})
    with pytest.raises(UserError, match=rf"mono\.en.*{message}"):
        plan_targets(experiment, ["results/data/toy/synthetic/shard-0"])
