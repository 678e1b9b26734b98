"""DPO and CPO on a corpus's own pairs: a post-edit against the translation that it mends."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import openpyxl
import pyarrow
import pytest
import torch
import yaml
from pyarrow import parquet
from torch.nn.functional import logsigmoid

import in_process
from minrisk.config.base import overlay, parse
from minrisk.config.datasets import Dataset
from minrisk.config.decoding import Decoding
from minrisk.data.formats import read_corpus
from minrisk.data.lines import rejected_by
from minrisk.data.pairs import PairText
from minrisk.data.pretrained.sentence_pairs import sentence_preferences
from minrisk.errors import UserError
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.planning.experiment import load_experiment
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json
from tiny_models import tiny_folder
from toys import batch_of, objective_of, sentences, take_gradient, token_log_probs, toy_model

ROWS = [
    ["source", "mt", "post_edit"],
    ["Das Haus ist rot.", "The home is red.", "The house is red."],
    ["Ich trinke Wasser.", "", "I drink water."],
    ["Der Hund schläft.", "The dog sleeps.", "The dog is asleep."],
]
EDITS = "{files: edits.tsv, columns: {de: source, en: post_edit}, rejected: mt}"
STUDY = overlay(
    in_process.CONFIG,
    yaml.safe_load(f"""
    datasets:
      edits: {{like: toy, train: {EDITS}}}
      back: {{like: edits, source: en, target: de}}
    runs:
      edited: {{like: mrt, dataset: edits, objective: dpo}}
    studies:
      toy: {{runs: [mle, edited], controls: true}}
    """),
)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, rows=ROWS):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    if name.endswith("jsonl"):
        Path(name).write_text("".join(json.dumps(x) + "\n" for x in records))
    elif name.endswith("parquet"):
        parquet.write_table(pyarrow.Table.from_pylist(records), name)
    elif name.endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)
    else:
        with Path(name).open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if name.endswith("tsv") else ",").writerows(rows)


def read(**corpus):
    dataset = parse(Dataset, {"source": "de", "target": "en", "train": corpus}, "")
    return [[x[0], rejected_by(x), x[1]] for x in read_corpus(dataset.train[0], dataset)]


@pytest.mark.parametrize("ending", ["tsv", "csv", "jsonl", "parquet", "xlsx"])
def test_every_format_with_columns_gives_them(ending):
    save(name := f"edits.{ending}")
    assert read(files=name, columns={"de": "source", "en": "post_edit"}, rejected="mt") == ROWS[1:]


def test_the_column_may_be_a_label_or_a_number_and_is_then_no_rival_of_the_target():
    save("bare.tsv", ROWS[1:])
    assert read(files="bare.tsv", columns=["de", "old", "en"], rejected="old") == ROWS[1:]
    assert read(files="bare.tsv", columns={"de": 1, "en": 3}, rejected=2) == ROWS[1:]
    save("headed.tsv", [["de", "draft", "en"], *ROWS[1:]])
    assert read(files="headed.tsv", rejected="Draft") == ROWS[1:]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rejected": "mtt"}, "0 columns are headed 'mtt'.*mt"),
        ({"rejected": 9}, "must name one of: source"),
        ({"rejected": "post_edit"}, "also taken for a side"),
        ({"files": "edits.tmx", "columns": []}, "needs `format: tsv or"),
        ({"source_only": True}, "remove `source_only`"),
    ],
)
def test_a_wrong_column_is_named(changes, message):
    save("edits.tsv")
    with pytest.raises(UserError, match=message):
        read(**yaml.safe_load(EDITS) | changes)


@pytest.mark.parametrize("kind", ["dpo", "cpo"])
@pytest.mark.parametrize("chunk_tokens", [4, 1000])
def test_the_gradient_is_that_of_the_formula_on_the_rows_that_have_a_pair(kind, chunk_tokens):
    model, start = toy_model(), toy_model()
    sources, chosen, rejected = (sentences([3, 5, 2, 4], seed=n).tolist() for n in range(3))
    rejected[1], rejected[2] = None, chosen[2]
    texts = {n: PairText("", "", rejected_ids=x) for n, x in enumerate(rejected)}
    batch = replace(
        batch_of(sentences([3, 5, 2, 4], seed=0), sentences([3, 5, 2, 4], seed=1)), texts=texts
    )
    entry = {"name": kind, "given": True, "beta": 0.5}
    objective = objective_of(entry, Compute(chunk_tokens, False), model.eval())
    with torch.no_grad():
        for weight in model.parameters():
            weight.mul_(1.1)
    objective.add_gradient(model, batch, 1.0, RunningMeans())
    found = take_gradient(model)

    def margin(scorer, row):
        best, worst = (
            token_log_probs(scorer, sources[row], x[row]).sum() for x in (chosen, rejected)
        )
        return best - worst, best

    for row in (0, 3):
        ahead, best = margin(model, row)
        if kind == "dpo":
            (-logsigmoid(0.5 * (ahead - margin(start.eval(), row)[0].detach()))).backward()
        else:
            (-logsigmoid(0.5 * ahead) - best).backward()
    assert found.norm() > 0
    torch.testing.assert_close(found, take_gradient(model))


@pytest.mark.parametrize(
    ("objective", "controls"),
    [
        ("cpo", "more-mle equal-compute"),
        ("{name: dpo, beta: 0.2}", "more-mle equal-compute"),
        ("{name: dpo, reward: chrf}", "more-mle constant equal-compute"),
        ("{name: dpo, given: false}", "more-mle constant equal-compute"),
    ],
)
def test_they_are_taken_unless_the_run_asks_for_samples(objective, controls):
    changes = yaml.safe_load(f"runs: {{edited: {{objective: {objective}}}}}")
    experiment = load_experiment(overlay(STUDY, changes))
    roles = experiment.designs["toy"].baselines["edited"]
    assert roles.keys() == {"start", "tuned-search", *controls.split()}
    assert experiment.runs["edited"].objective.given == ("constant" not in controls)
    assert not experiment.datasets["back"].has_rejected


def test_a_pretrained_model_gets_them_a_sentence_at_a_time_where_all_three_sides_agree():
    reader = tiny_folder("t5").reader(Decoding())
    text = PairText(
        "Eins zwei. Drei vier.", "One two. Three four.", rejected="One two. Three five."
    )
    _, chosen, rejected = sentence_preferences(reader, text)
    assert chosen == list(map(reader.target_ids, ["One two.", "Three four."]))
    assert rejected == list(map(reader.target_ids, ["One two.", "Three five."]))
    line, chosen, rejected = sentence_preferences(reader, replace(text, rejected="One two."))
    assert [x.text for x in line.sentences] == [text.source]
    assert (chosen, rejected) == (
        [reader.target_ids(text.reference)],
        [reader.target_ids("One two.")],
    )


def test_a_study_learns_to_prefer_the_post_edits_and_trains_again_when_the_rejected_change():
    in_process.set_up()
    pairs = list(
        zip(*(Path(f"data/train.{x}").read_text().splitlines() for x in ("de", "en")), strict=True)
    )
    rows = [[a, b.replace("two", "many"), b] for a, b in pairs]
    save("edits.tsv", [ROWS[0], *rows])
    in_process.configure("runs: {edited: {steps: 6, batch_tokens: 200}}", STUDY)
    in_process.run(target := "results/runs/edited/seed-1/model")

    @torch.no_grad()
    def margins(run):
        folder = ModelFolder.load(Path(f"results/runs/{run}/seed-1/model"))
        encode, model = folder.codec.target.encode, folder.model.eval()
        log_probs = [
            [token_log_probs(model, folder.codec.source.encode(a), encode(x)).sum() for x in (c, b)]
            for a, b, c in rows[:20]
            if b != c
        ]
        return torch.tensor(log_probs) @ torch.tensor([1.0, -1.0])

    assert (margins("edited") > margins("mle")).all()
    assert "reward" not in read_json(Path(target, "curves.json"))["valid"][-1]
    save("edits.tsv", [ROWS[0], *([a, c, c] for a, _, c in rows)])
    assert "finetune edited, seed 1" in in_process.to_do(target)
    with pytest.raises(UserError, match="equals the target, in every row"):
        in_process.run(target)
