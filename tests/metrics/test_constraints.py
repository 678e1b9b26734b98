"""The rewards that need no reference, and sums."""

import pytest
from sacrebleu import sentence_chrf

from minrisk.config.base import parse
from minrisk.config.rewards import RewardSettings
from minrisk.errors import UserError
from minrisk.metrics.rewards import text_reward


def reward(source, hypothesis, reference=None, **settings):
    scorer = text_reward(parse(RewardSettings, settings, "reward"), "de")
    return scorer([source], [hypothesis], reference and [reference])[0]


def test_length_peaks_at_the_ratio_and_always_slopes_towards_it():
    source = "aaaaa aaaaa"
    rewards = [reward(source, "b " * n, name="length") for n in (0, 5, 9, 10, 11, 50, 51)]
    assert rewards[2:5] == pytest.approx([0.5, 1, 0.5])
    assert rewards[0] < rewards[1] < rewards[2] and rewards[4] > rewards[5] > rewards[6]
    assert reward(source, "b" * 8, name="length", ratio=0.8) == 1


@pytest.mark.parametrize(
    ("source", "hypothesis", "share"),
    [
        ("Copied %s of %(total)d", "%s von %(gesamt)d kopiert", 0.5),
        ("Hi {name}, see <b>{{ link }}</b>", "Hallo {name}, siehe <b>{{ link }}", 0.75),
        ("Go to https://example.org/a?x=1.", "Geh zu https://example.org/a?x=1!", 1),
        ("Mail jo@example.org", "Schreib jo@beispiel.org", 0),
        ("1,250.5 at 10:30", "1.250,5 um 10.30", 1),
        ("7 and 7", "7 und sieben", 0.5),
        ("Half is done", "", 1),
    ],
)
def test_keeps_counts_what_arrives_unchanged(source, hypothesis, share):
    assert reward(source, hypothesis, name="keeps") == share


def test_terms_reads_a_glossary_as_a_spreadsheet_saves_it(tmp_path):
    file = tmp_path / "terms.tsv"
    file.write_bytes(
        "\ufeffcar\tAuto\tWagen\r\ncar park\tParkplatz\r\n\t\r\n汽车\tAuto\t\r\n".encode()
    )
    settings = {"name": "terms", "glossary": str(file)}
    assert reward("The Car is in the car park", "Der Wagen steht im Hof", **settings) == 0.5
    assert reward("A scary cart", "Ein Karren", **settings) == 1
    assert reward("我的汽车很大", "Mein Rad", **settings) == 0
    file.write_text("car\tAuto\nbike,Rad\n")
    with pytest.raises(UserError, match="line 2: give a term, a tab"):
        reward("", "", **settings)


def test_a_sum_weighs_its_parts():
    parts = {"meaning": "chrf", "fit": {"name": "length", "weight": 2}}
    chrf = sentence_chrf("ein Hund", ["der Hund"]).score / 100
    assert reward("the dogs", "ein Hund", "der Hund", name="sum", parts=parts) == pytest.approx(
        chrf + 2
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "sum"}, "needs `parts`"),
        ({"name": "gleu", "ratio": 2}, "only with the reward `length`"),
    ],
)
def test_a_key_of_another_reward_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        parse(RewardSettings, settings, "reward")
