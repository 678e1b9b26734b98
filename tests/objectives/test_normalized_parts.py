"""The parts of a `sum`, normalised within each source's samples."""

import statistics

import numpy as np
import pytest

from minrisk.config.presets import Presets
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.planning.controls import selection_without_reward
from minrisk.search.hypotheses import Hypotheses
from tiny_models import tiny_codec
from toys import batch_of, objective_of, toy_model

GROUPS = [["one", "one two two", "two one many six"], ["one", "two", "six"]]
PARTS = {
    "long": {"name": f"{__name__}:letters", "weight": 2},
    "ones": {"name": f"{__name__}:ones", "weight": 0.5},
}
NORMALIZED = {"name": "sum", "parts": PARTS, "normalize": True}


def letters(hypotheses, references):
    return list(map(len, hypotheses))


def ones(hypotheses, references):
    return [line.count("one") / len(line) for line in hypotheses]


def z_scores(scores):
    return [(x - statistics.mean(scores)) / (statistics.stdev(scores) or 1) for x in scores]


@pytest.mark.parametrize("of_all", [False, True])
def test_training_gets_normalised_parts_and_logs_get_raw_ones(of_all):
    one = {"name": "sum", "parts": PARTS | {"long": PARTS["long"] | {"normalize": True}}}
    codec, entry = tiny_codec("chat"), {"name": "mrt", "reward": NORMALIZED if of_all else one}
    objective, means = objective_of(entry, Compute(9), toy_model(), codec), RunningMeans()
    lines = [line for group in GROUPS for line in group]
    ids = Sequences.of(list(map(codec.target.encode, lines)))
    found = Hypotheses(ids, np.repeat([0, 1], 3), np.zeros(6))
    batch = batch_of(*[ids.select(np.arange(2))] * 2)
    expected = [
        2 * np.array(z_scores(letters(x, x)))
        + 0.5 * np.array((z_scores if of_all else list)(ones(x, x)))
        for x in GROUPS
    ]
    assert objective.rewarded(found, batch, means) == pytest.approx(np.concatenate(expected))

    raw = 2 * np.array(letters(lines, lines)) + 0.5 * np.array(ones(lines, lines))
    assert objective.reward(ids, batch, found.source_index) == pytest.approx(raw)  # validation's
    assert [x["reward"] for x in objective.sample_log.shown(1)] == pytest.approx(raw)
    assert means.means()["reward"] == pytest.approx(raw.mean())
    assert means.means()["part_long"] == np.mean(letters(lines, lines))


def test_controls_select_by_the_raw_sum():
    objective = {"name": "grpo", "reward": NORMALIZED}
    run = Presets().resolve({"objective": objective}, "", finetuning=True)
    assert not selection_without_reward(run).is_normalized


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"objective": {"name": "mrt", "reward": {"normalize": True}}}, "only with a `sum`"),
        ({"objective": {"name": "sac", "reward": NORMALIZED}}, "soft actor-critic"),
        ({"objective": {"name": "mixer", "reward": NORMALIZED}}, "`samples: 1`"),
        ({"objective": {"name": "reinforce", "reward": NORMALIZED, "shaping": True}}, "`shaping`"),
        ({"objective": {"name": "dpo", "reward": NORMALIZED, "rank": "mbr"}}, "`rank: mbr`"),
        ({"decode": {"rerank": NORMALIZED}}, "is for training"),
    ],
)
def test_it_is_refused_where_there_is_no_group(entry, message):
    with pytest.raises(UserError, match=message):
        Presets().resolve(entry, "runs.a", finetuning=True)
