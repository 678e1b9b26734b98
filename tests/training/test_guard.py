"""A checkpoint that wins its reward without translating is never kept."""

from pathlib import Path

import pytest

from minrisk.config.presets import Presets
from minrisk.config.rewards import RewardSettings
from minrisk.metrics.eval_set import EvalSet
from minrisk.storage import read_json
from minrisk.training import validation
from minrisk.training.guard import Guard

PAIRS = {
    "What time should I book the table for?": "Für welche Uhrzeit soll ich den Tisch reservieren?",
    "Your order will be ready in ten minutes.": "Ihre Bestellung ist in zehn Minuten fertig.",
    "Is there anything else I can help you with?": "Kann ich Ihnen sonst noch irgendwie helfen?",
    "The driver is waiting outside the station.": "Der Fahrer wartet vor dem Bahnhof auf Sie.",
}
SOURCES, REFERENCES = [*PAIRS] * 10, [*PAIRS.values()] * 10


def signs(translations, references, reward=0.9):
    text = EvalSet("de", SOURCES, [REFERENCES] * references)
    guard = Guard(text, RewardSettings(name="similarity"), 3)
    of_start = [] if references else guard.sound(REFERENCES)
    start = guard.measure(REFERENCES, of_start) | {"reward": 0.8}
    return "; ".join(guard.signs(start, guard.measure(translations, of_start) | {"reward": reward}))


@pytest.mark.parametrize("references", [False, True])
@pytest.mark.parametrize(
    ("cheat", "sign"),
    [
        (SOURCES, "copy the source"),
        (["Nous sommes très heureux de vous aider aujourd'hui."] * 40, "are in the wrong language"),
        (["vielen Dank " * 8] * 40, "repeat themselves"),
        ([""] * 40, "are empty"),
    ],
)
def test_each_symptom_is_a_sign_once_it_is_more_than_chance(cheat, sign, references):
    assert f"25% of its translations {sign}" in signs(cheat[:10] + REFERENCES[10:], references)
    assert not signs(cheat[:1] + REFERENCES[1:], references)


def test_without_references_one_sentence_for_every_source_is_a_sign():
    universal = ["Das ist wirklich ein sehr schöner Gedanke."] * 40
    assert "chrF against the start's translations fell" in signs(universal, references=False)
    assert not signs(universal, references=False, reward=0.7)


def test_the_watched_metric_is_never_one_that_was_trained_on():
    def watched(*names):
        reward = RewardSettings(name="sum", parts={name: name for name in names})
        return Guard(EvalSet("de", SOURCES, [REFERENCES]), reward, 3).metric

    assert [watched("bleu"), watched("chrf"), watched("gleu", "chrf")] == ["chrf", "bleu", "ter"]


@pytest.mark.parametrize(("fall", "is_kept"), [(0.4, True), (2.5, False)])
def test_the_default_mrt_may_not_pay_for_its_bleu_with_much_chrf(fall, is_kept):
    run = Presets().resolve({"objective": "mrt"}, "run", finetuning=True)
    guard = Guard(EvalSet("de", SOURCES, [REFERENCES]), run.objective.reward, run.guard_points)
    start, now = {"reward": 0.311, "chrf": 52.8}, {"reward": 0.313, "chrf": 52.8 - fall}
    assert (not guard.signs(start, now)) == is_kept


def test_a_reward_that_rises_while_chrf_falls_does_not_get_its_checkpoint(train):
    Path("brief.py").write_text(
        "def reward(hypotheses, references):\n    return [-len(x) for x in hypotheses]\n"
    )
    objective = {"name": "grpo", "reward": "brief:reward", "samples": 4}
    settings = {"init": train("start", steps=120), "objective": objective, "steps": 10}
    settings |= {"select": "reward", "valid_beam": 1, "batch_tokens": 60}
    guarded, free = (
        read_json(train(str(guard), guard=guard, **settings).model / "provenance.json")
        for guard in (True, False)
    )
    assert (guarded["best"]["step"], free["best"]["step"]) == (0, 10)
    assert free["best"]["chrf"] < guarded["best"]["chrf"] - 10
    assert "while chrF went from" in guarded["rejected"][0]["signs"][-1]
    assert "rejected" not in free


@pytest.mark.slow
@pytest.mark.parametrize("safe", [False, True])
def test_a_model_that_learns_to_copy_for_similarity_and_length_is_never_kept(
    train, monkeypatch, safe
):
    """A bare cosine and `length` are both highest for the source itself."""
    start, real, calls = train("start", steps=120), validation.translate, []

    def copying_after_the_start(model, sources, settings):
        calls.append(settings)
        return real(model, sources, settings) if len(calls) == 1 else sources.tolist()

    monkeypatch.setattr(validation, "translate", copying_after_the_start)
    parts = {"meaning": {"name": "similarity", "safe": safe}, "fit": "length"}
    objective = {"name": "grpo", "reward": {"name": "sum", "parts": parts}, "samples": 2}
    settings = {"objective": objective, "steps": 1, "select": "reward", "batch_tokens": 20}
    folder = train("copier", init=start, **settings).model
    before, after = read_json(folder / "curves.json")["valid"]
    assert (after["part_meaning"] > before["part_meaning"]) != safe
    record = read_json(folder / "provenance.json")
    assert record["best"]["step"] == 0
    assert "copy the source" in record["rejected"][0]["signs"][0]
