"""Studies that fine-tune on another corpus, and from a pretrained model."""

import csv
import re
import shutil

import pytest

import minrisk
import studies
from in_process import run_toy_study
from minrisk.storage import read_json
from tiny_models import transformers_folder
from toys import write_corpus

pytestmark = pytest.mark.slow

OTHER = (
    "other: {source: de, target: en, train: new/train, valid: new/valid, tests: {talk: new/talk}}"
)


def rows_of(folder, file):
    with (folder / "results/studies/toy" / file).open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def test_a_run_on_another_corpus_is_compared_with_its_start_in_both_domains(moved):
    for seed, (name, pairs) in enumerate((("train", 200), ("valid", 20), ("talk", 20))):
        write_corpus(moved / "new" / name, pairs, 10 + seed, unseen=name == "talk")
        file = moved / "new" / f"{name}.en"
        file.write_text(file.read_text().replace("two", "zoë"))
    write_corpus(moved / studies.DATA / "news", 30, 2, unseen=True)
    runs = "adapted: {init: toy_mle, dataset: other, objective: mle, steps: 60, batch_tokens: 200}"
    study = "toy: {runs: [toy_mle, adapted], tests: [toy]}"
    studies.configure(
        moved, f"{{beams: [], datasets: {{{OTHER}}}, runs: {{{runs}}}, studies: {{{study}}}}}"
    )
    assert not {"pretrain", "learn_subwords"} & studies.planned(moved).keys()
    run_toy_study(moved)
    bleu = {(x["run"], x["test"]): float(x["bleu"]) for x in rows_of(moved, "table.tsv")}
    assert len(bleu) == 4
    assert bleu["adapted", "talk"] > bleu["toy_mle", "other@talk"]
    assert bleu["adapted", "toy@news"] < bleu["toy_mle", "news"]
    files = ("toy_mle/seed-1/other@talk.txt", "adapted/seed-1/talk.txt")
    before, after = ((moved / "results/runs" / x).read_text().count("two") for x in files)
    assert after < before / 2
    compared = {(x["baseline"], x["test"]) for x in rows_of(moved, "comparisons.tsv")}
    assert compared == {("toy_mle", test) for test in ("pooled", "talk", "toy@news")}


def test_a_pretrained_folder_is_adapted_and_the_result_needs_nothing_else(tmp_path):
    origin = shutil.copytree(transformers_folder("t5"), tmp_path / "my models/t5")
    run = "{dataset: toy, pretrained: my models/t5, lora: 2, steps: 4, decode: {beam: 1}}"
    studies.set_up(
        tmp_path, f"{{beams: [], runs: {{t5: {run}}}, studies: {{toy: {{runs: [t5]}}}}}}"
    )
    run_toy_study(tmp_path)
    assert not (tmp_path / "results/data/toy").exists()
    assert studies.planned(tmp_path) == {}
    model = (tmp_path / "results/runs/t5/seed-1/model").rename(tmp_path / "kept")
    assert read_json(model / "provenance.json")["pretrained"]["name"] == "my models/t5"
    expected = (tmp_path / "results/runs/t5/seed-1/news.txt").read_text().splitlines()
    for folder in (origin, tmp_path / "results"):
        shutil.rmtree(folder)
    sources = (tmp_path / studies.DATA / "news.de").read_text().splitlines()
    assert minrisk.load(model).translate(sources) == expected


WITHOUT_REFERENCES = """
datasets:
  back: {like: toy, source: en, target: de}
  bare:
    {source: de, target: en, train: {source_only: new/train.de}, tests: {bare: {hold_out: 20}},
     valid: {hold_out: 20}}
runs:
  reverse: {like: toy_mle, dataset: back}
  adapted:
    init: toy_mle
    dataset: bare
    steps: 6
    batch_tokens: 60
    objective:
      name: grpo
      reward: {name: sum, parts: {back: {name: round-trip, run: reverse}, fit: length}}
  own: {like: adapted, objective: self-training}
  reranked: {reuse: toy_mle, decode: {rerank: length}}
studies:
  toy:
    runs: [toy_mle, adapted, own, reranked]
    metrics: [length]
    controls: {adapted: [own, reranked]}
"""


def test_a_study_adapts_to_source_text_alone_by_a_round_trip(moved):
    write_corpus(moved / "new/train", 400, 10, unseen=True)
    (moved / "new/train.en").unlink()
    studies.configure(moved, WITHOUT_REFERENCES)
    run_toy_study(moved)
    rows = {(x["run"], x["test"]): x for x in rows_of(moved, "table.tsv")}
    assert rows["adapted", "bare"]["bleu"] == "" != rows["adapted", "bare"]["length"]
    assert float(rows["reranked", "news"]["length"]) > float(rows["toy_mle", "news"]["length"])
    against = {x["baseline"] for x in rows_of(moved, "comparisons.tsv") if x["run"] == "adapted"}
    assert against == {"toy_mle", "own", "reranked"}
    curves = read_json(moved / "results/runs/adapted/seed-1/model/curves.json")
    assert {"part_back", "part_fit", "agreement", "copied"} <= curves["valid"][-1].keys()
    assert studies.planned(moved) == {}


STYLED = """
beams: []
runs:
  styled: {init: toy_mle, objective: {name: diversity, styles: 2}, steps: 4, batch_tokens: 60}
  plain: {like: styled, objective: mle-entropy}
studies:
  toy: {runs: [toy_mle, styled, plain]}
"""


def test_a_study_of_styles_compares_them_with_samples_and_with_their_control(moved):
    write_corpus(moved / studies.DATA / "news", 30, 2, unseen=True)
    studies.configure(moved, STYLED)
    run_toy_study(moved)
    table = (moved / "results/studies/toy/table.md").read_text()
    assert re.findall(r"(\w+) +\| news +\| (\d s\w+)", table) == [
        ("toy_mle", "4 samples"),
        ("styled", "2 styles"),
        ("styled", "2 samples"),
        ("plain", "4 samples"),
    ]
    roles = {(x["run"], x["role"], x["baseline"]) for x in rows_of(moved, "comparisons.tsv")}
    assert ("styled", "entropy", "plain") in roles
    command = [*studies.MINRISK, "translate", "results/runs/styled/seed-1/model", "--style", "2"]
    assert "there is no style 2" in studies.call(moved, command, "eins\n", status=1).stderr
