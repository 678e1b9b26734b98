"""The slope of a corpus metric, against the true change in sacreBLEU's corpus score."""

import random

import numpy as np
import pytest
import torch
from sacrebleu.metrics import BLEU, CHRF
from safetensors.torch import load_file

from minrisk.config.presets import Presets
from minrisk.config.rewards import RewardSettings
from minrisk.data.lines import read_lines
from minrisk.metrics.rewards import text_reward
from minrisk.storage import read_json
from minrisk.training.parallel import ProcessGroup
from minrisk.training.reward_statistics import RewardStatistics

METRICS = {"corpus-bleu": BLEU, "corpus-chrf": CHRF}
WORDS = "the a red cat, dog's (sat) on 3.5 mats. Über naïve & ran".split()
REFERENCES = [" ".join(random.Random(n).choices(WORDS, k=1 + n % 20)) for n in range(300)]


def garbled(references, seed, length):
    """Some words are wrong, and about `length` times as many are there."""
    generator = random.Random(seed)

    def copies():
        return int(length + generator.random())

    return [
        " ".join(
            word if generator.random() < 0.8 else generator.choice(WORDS)
            for word in line.split()
            for _ in range(copies())
        )
        for line in references
    ]


def check_slope(name, language, references, corpus, others, **options):
    reward = text_reward(RewardSettings(name=name), language)
    reward.follow(corpus, references)
    metric = METRICS[name](references=[references], **options)
    score, own = metric.corpus_score(corpus, None).score, reward(None, corpus, references)
    assert 100 * own.mean() == pytest.approx(score)
    lines = range(0, len(corpus), len(corpus) // 8)
    changed = ([*corpus[:line], others[line], *corpus[line + 1 :]] for line in lines)
    true = np.array([metric.corpus_score(x, None).score - score for x in changed])
    predicted = 100 * (reward(None, others, references) - own)[lines] / len(corpus)
    assert np.linalg.norm(predicted - true) < 0.02 * np.linalg.norm(true)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("length", [0.85, 1.15])
def test_a_reward_is_the_change_in_the_corpus_score(name, length):
    corpus, others = garbled(REFERENCES, 0, length), garbled(REFERENCES, 1, 1)
    check_slope(name, "en", REFERENCES, corpus, others)


def test_it_is_so_in_a_script_without_spaces(real_data):
    references = list(read_lines(real_data / "ntrex/news.zh"))[:150]
    corpus, others = ([x[: len(x) * n // 10] + x[:3] for x in references] for n in (7, 9))
    check_slope("corpus-bleu", "zh", references, corpus, others, tokenize="zh")


@pytest.mark.parametrize(("length", "pays"), [(0.85, True), (1.15, False)])
def test_a_wrong_word_costs_little_only_while_the_corpus_is_short(length, pays):
    reward = text_reward(RewardSettings(name="corpus-bleu"), "en")
    reward.follow(garbled(REFERENCES, 0, length), REFERENCES)
    reference = "a red cat sat on the mats"
    short, padded, right = reward(
        None, ["a red cat sat", "a red cat sat x", reference], [reference] * 3
    )
    assert right > max(short, padded)
    assert (short - padded < 0.1 * (right - short)) == pays


def test_the_default_grpo_never_prefers_a_padded_line_in_a_short_corpus():
    """Its advantages have one size, however little the padding earns."""
    settings = Presets().resolve({"objective": "grpo"}, "run", finetuning=True).objective.reward
    lines = ["cat", "cat x", *garbled(REFERENCES, 0, 0.85)]
    references = ["cat", "cat", *REFERENCES]
    right, padded, *_ = text_reward(settings, "en")(None, lines, references)
    assert right > padded
    slope = text_reward(RewardSettings(name="corpus-bleu"), "en")
    right, padded, *_ = slope(None, lines, references)
    assert right < padded


def test_shrinking_samples_make_length_pay_until_the_next_validation_measures_it():
    reward = text_reward(RewardSettings(name="corpus-bleu"), "en")
    reward.follow(garbled(REFERENCES, 0, 1.05), REFERENCES)
    statistics = RewardStatistics([reward], ProcessGroup(torch.device("cpu")))

    def cost_of_a_wrong_word():
        short, padded = reward(None, ["a red cat", "a red cat x"], ["a red cat sat"] * 2)
        return short - padded

    at_first = cost_of_a_wrong_word()
    for step in range(10):
        statistics.before_step(step, step == 0, lambda: ["a " * 80])
    assert cost_of_a_wrong_word() == pytest.approx(at_first)
    statistics.before_step(10, False, lambda: ["a " * 70])
    assert cost_of_a_wrong_word() < at_first / 2
    statistics.before_step(11, True, lambda: ["a " * 70])
    assert cost_of_a_wrong_word() == pytest.approx(at_first)


def test_empty_or_hopeless_output_gives_finite_rewards():
    for name in METRICS:
        reward = text_reward(RewardSettings(name=name), "en")
        reward.follow(["", ""], ["a b", ""])
        nothing, right = reward(None, ["", "a b"], ["a b"] * 2)
        assert np.isfinite(nothing) and right > nothing


def test_its_statistics_follow_validation_and_survive_an_interruption(train):
    settings = {"objective": {"name": "mrt", "reward": "corpus"}, "init": train("start", steps=70)}
    settings |= {
        "lr": 0.002,
        "steps": 16,
        "validate_every": 15,
        "batch_tokens": 40,
        "valid_beam": 1,
    }
    alone, broken = train("alone", **settings), train("broken", 14, **settings)
    midway = load_file(max(broken.checkpoints.glob("*.safetensors")))
    now, at_validation = midway["probe_words"]
    assert (now != at_validation).any()
    train("broken", **settings)
    ends = [load_file(max(x.checkpoints.glob("*.safetensors"))) for x in (alone, broken)]
    assert all((ends[0][name] == tensor).all() for name, tensor in ends[1].items())
    assert (ends[0]["reward/0"] != midway["reward/0"]).any()
    for point in read_json(alone.model / "curves.json")["valid"]:
        assert 100 * point["reward"] == pytest.approx(point["bleu"], abs=2)
