"""What a study's jobs make of raw text and of a user's reward."""

from pathlib import Path

import pytest

import in_process
from minrisk.data.lines import read_lines
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config

REWARD = """
def score(hypotheses, references, sources):
    with open("seen.txt", "a") as file:
        file.writelines(f"{x}\\n" for x in sources)
    return [len(x) for x in hypotheses]
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_users_reward_gets_raw_sources_of_a_tokenised_dataset_and_a_column():
    in_process.set_up(
        "{datasets: {toy: {tokenizer: moses, lowercase: true}},"
        " runs: {mrt: {objective: {reward: 'noting:score'}}}}"
    )
    Path("noting.py").write_text(REWARD)
    (train := Path("data/train.de")).write_text(train.read_text().replace(".", " {Name}."))
    in_process.run("toy")
    seen = set(read_lines(Path("seen.txt")))
    evaluated = {x for name in ("valid", "news") for x in read_lines(Path(f"data/{name}.de"))}
    assert set() < seen - evaluated <= set(read_lines(train))
    assert "noting:score" in Path("results/studies/toy/table.tsv").read_text().split("\n")[0]


def test_the_papers_recipes_take_lines_whole():
    experiment = load_experiment(layered_config())
    for study in ("thesis", "mixer", "thesis-small", "mixer-small", "multi30k-published"):
        assert {experiment.runs[x].decode.split for x in experiment.designs[study].runs} == {False}


def test_only_a_pretrained_start_trains_again_for_another_split(spelling_model):
    def fingerprints(split):
        own = f"{{dataset: toy, pretrained: '{spelling_model}', decode: {{split: {split}}}}}"
        in_process.set_up(f"runs: {{mle: {{decode: {{split: {split}}}}}, own: {own}}}")
        return [x for x, job in in_process.plan("mrt", "own").jobs.items() if job.trains]

    assert list(map(str.__eq__, fingerprints("null"), fingerprints("false"))) == [True, True, False]
