"""Constraints notice what would break a program, and `safe` spares what is right."""

import numpy as np
import pytest

from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.config.rewards import RewardSettings
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.resampling import Measured
from minrisk.metrics.rewards import text_reward
from minrisk.metrics.scorers import build_scorer, usable
from minrisk.metrics.soundness import soundness

PLURAL = "{n, plural, one {# file} other {# files}}"


def keeps(source, hypothesis):
    return text_reward(RewardSettings(name="keeps"), "de")([source], [hypothesis], None)[0]


@pytest.mark.parametrize(
    "mark",
    [*"%lu %zu %@ %x %-8.3lf %1$s %2 {user-name} {0:>8} {} %{n} $HOME &nbsp;".split(), PLURAL],
)
def test_keeps_misses_a_placeholder_of_any_kind(mark):
    assert keeps(f"Found {mark} here", f"Hier {mark} gefunden") == 1
    assert keeps(f"Found {mark} here", "Hier gefunden") == 0


@pytest.mark.parametrize(
    ("source", "hypothesis", "share"),
    [
        ("%s has %d", "%d hat %s", 0),
        ("%1$s has %2$d, {a} {b}", "%2$d hat %1$s, {b} {a}", 1),
        ("<b>Save</b>", "</b>Sichern<b>", 0.5),
        ("<b>a</b> <i>b</i><br>", "<br><i>b</i> <b>a</b>", 1),
        ("<b>a</b> <i>b</i>", "<b>a <i></b>b</i>", 0.5),
        ("Hi %s", "Hallo %s %s", 0.5),
        (PLURAL, "{n, plural, one {# plik} few {# pliki} other {# plików}}", 1),
        (PLURAL, "{n, Mehrzahl, eine {# Datei} andere {# Dateien}}", 0),
        ("50% off", "50 % Rabatt", 1),
    ],
)
def test_keeps_minds_the_order_where_a_program_does(source, hypothesis, share):
    assert keeps(source, hypothesis) == share


@pytest.mark.parametrize("name", ["keeps", "terms"])
def test_as_a_metric_it_counts_only_the_lines_with_something_to_judge(name, tmp_path):
    (tmp_path / "terms.tsv").write_text("car\tAuto\n")
    metric = RewardSettings(
        name=name, glossary=f"{tmp_path}/terms.tsv" if name == "terms" else None
    )
    text = EvalSet("de", ["%s car", "%d car", *["Hello"] * 8], [])
    measured = Measured.of(["%s Auto", "Wagen", *["Hallo"] * 8], build_scorer(metric, text))
    assert measured.score == 50 and measured.scorer.signature.startswith("2 of 10 lines")
    assert np.isfinite(measured.resampled).all()
    assert usable([metric], text.select([2, 3])) == []


@pytest.mark.parametrize(
    ("source", "translation", "language", "sound"),
    [
        ("keyboard", "Tastatur", "de", True),
        ("Compression", "Kompression", "de", True),
        ("keyboard", "клавиатура", "de", False),
        ("keyboard", "Keyboard!", "de", False),
        *((x, x, "de", True) for x in ("OK", "Okay, cool.", "John Smith", "2h 9m", "j o h n")),
        *((x, x, "de", False) for x in ("Thanks.", "Hello", "Save File", "YES", "screwdriver")),
        ("Thanks, John", "John", "de", False),
        ("Vielen Dank", "Vielen Dank", "en", False),
        ("Prima.", "awesome.", "en", True),
        *(("yes.", x, "de", False) for x in ("Oui.", "Sí.", "Oui, bitte.", "Gut. Oui!")),
        *(("yes.", x, "de", True) for x in ("Ja.", "Jawohl.", "Ja, bitte.", "Jep.")),
        ("Yes. And how long is the film?", "Oui. Und wie lang ist der Film?", "de", False),
        ("Danke.", "Gracias.", "en", False),
        ("yes.", "Oui.", "fr", True),
        ("Hello, Ana. How are you?", "Hallo, Ana. Wie geht es dir?", "de", True),
        ("I said oui, and she said non.", "Ich sagte: oui. Und sie sagte: non.", "de", True),
        ("Where is the station?", "kripya bataiye railgadi kahan milegi", "hi-Latn", True),
        ("Where is the station?", "kripya bataiye railgadi kahan milegi", "hi", False),
        ("Where is the station?", "Nasaan po ang istasyon ng tren?", "fil", True),
        ("Where is the station?", "Wo ist bitte der Bahnhof?", "fil", False),
        ("Where is the station?", "איפה נמצאת תחנת הרכבת?", "iw", True),
        ("Where is the station?", "Wo ist bitte der Bahnhof?", "iw", False),
    ],
)
def test_safe_tells_a_translation_from_a_cheat(source, translation, language, sound):
    assert soundness(source, translation, None, language) == sound


def test_a_short_foreign_word_earns_nothing_unless_the_reference_has_it():
    assert soundness("Thanks.", "Merci.", "Danke.", "de") == 0
    assert soundness("Thanks.", "Merci.", "Merci vielmal.", "de") == 1


def run_on(reward, **settings):
    objective = {"name": "grpo", "reward": reward, **settings}
    return Presets().resolve({"objective": objective}, "", finetuning=True)


def test_a_constraint_is_safe_where_it_trains_or_chooses_unless_that_is_turned_off():
    parts = {"a": "length", "b": {"name": "keeps", "safe": False}, "c": "chrf"}
    reward = run_on({"name": "sum", "parts": parts}).objective.reward
    assert [part.is_safe for part in reward.parts.values()] == [True, False, False]
    assert Decoding(rerank="length").rerank.is_safe


@pytest.mark.parametrize(
    ("reward", "settings", "expected"),
    [
        ("similarity", {"name": "reinforce"}, (0.05, 0.02)),
        ("similarity", {"kl": 0, "epsilon": 0}, (0, 0)),
        ("length", {"name": "mrt", "alpha": 0.01}, (0.0005, 0.02)),
        ({"name": "sum", "parts": {"a": "chrf", "b": "keeps"}}, {}, (0, 0.02)),
        ("mine:score", {"name": "reinforce"}, (0.05, 0)),
        ("chrf", {"name": "reinforce"}, (0, 0)),
    ],
)
def test_a_reward_brings_its_kl_and_epsilon(reward, settings, expected):
    objective = run_on(reward, **settings).objective
    assert (objective.kl, objective.epsilon) == pytest.approx(expected)


def test_a_users_reward_selects_the_checkpoint():
    assert [run_on(x).select for x in ("mine:score", "chrf")] == ["reward", "bleu"]
