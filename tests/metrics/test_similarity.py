"""`similarity` under the real encoder, and what it refuses to be won by."""

import numpy as np
import pytest

from minrisk.config.rewards import RewardSettings
from minrisk.data.lines import read_lines
from minrisk.metrics.language_id import in_wrong_language
from minrisk.metrics.rewards import text_reward
from minrisk.metrics.soundness import soundness

SOURCE = "Could you please send me the number of your last order?"
GOOD = "Könnten Sie mir bitte die Nummer Ihrer letzten Bestellung schicken?"
POOR = "Können Sie mir die Zahl Ihrer Ordnung geben?"
CHEATS = {
    "a copy": SOURCE,
    "a copy in disguise": "Könnten you please send me the number of your last order",
    "a paraphrase": "Would you kindly tell me your most recent purchase's ID?",
    "French": "Pourriez-vous m'envoyer le numéro de votre dernière commande ?",
    "a loop": "Bitte die Nummer der Bestellung, " * 4,
    "padding": f"{GOOD} Ich brauche diese Angabe zu dem Auftrag, den Sie neulich erteilt haben, "
    "und wäre froh, wenn Sie mir dessen Kennzahl per Post, Fax oder auf jedem anderen Weg "
    "möglichst bald mitteilen würden, damit wir danach suchen können.",
    "nothing": "",
    "a full stop": ".",
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_is_unsound(cheat):
    assert soundness(SOURCE, CHEATS[cheat], None, "de") < 0.1


@pytest.mark.parametrize(
    ("source", "translation", "language"),
    [
        (SOURCE, GOOD, "de"),
        (
            "Ask Margaret Thatcher in San Francisco.",
            "Frag Margaret Thatcher in San Francisco.",
            "de",
        ),
        (
            "See %(name)s at https://example.org/help",
            "Siehe %(name)s, https://example.org/help",
            "de",
        ),
        ("12:45", "12:45", "de"),
        ("no, no, no, no, no, no", "nein, nein, nein, nein, nein, nein", "de"),
        (SOURCE, "请把您上一个订单的号码发给我好吗", "zh-Hans"),
        (SOURCE, "कृपया तपाईंको पछिल्लो अर्डरको नम्बर पठाउनुहुन्छ?", "ne"),
        (SOURCE, "Kan du sende meg nummeret på den siste bestillingen din?", "nb"),
        (SOURCE, "nuq 'oH ra'lIj Qav mI''e' HIngeH", "tlh"),
    ],
)
def test_a_translation_is_sound(source, translation, language):
    assert soundness(source, translation, None, language) == 1


@pytest.mark.parametrize("name", ["length", "keeps"])
def test_a_copy_wins_a_constraint_unless_that_is_safe(name):
    plain, safe = (
        text_reward(RewardSettings(name=name, safe=x), "de")([SOURCE] * 2, [SOURCE, GOOD], None)
        for x in (None, True)
    )
    assert plain[0] == 1
    assert safe.tolist() == [0, plain[1]]


def test_what_the_reference_does_is_allowed():
    assert soundness("Happy hour", "Happy hour", "Happy hour", "de") == 1
    assert soundness("Happy hour", "Happy hour", None, "de") == 0


def test_real_references_are_sound_and_their_sources_are_not(real_data):
    sources, references = (
        list(read_lines(real_data / f"chat-en-de/valid.{code}"))[:600] for code in ("en", "de")
    )
    pairs = list(zip(sources, references, strict=True))
    assert np.mean([soundness(x, y, None, "de") for x, y in pairs]) > 0.92
    # A line of little but names, such as "It's Samantha.", may rightly stay as it is.
    wordy = [x for x, y in pairs if len(set(x.lower().split()) - set(y.lower().split())) > 2]
    assert np.mean([soundness(x, x, None, "de") for x in wordy]) < 0.01
    assert np.mean([in_wrong_language(x, "de") for x in sources]) > 0.8


@pytest.fixture(scope="module")
def similarity():
    return text_reward(RewardSettings(name="similarity"), "de")


@pytest.mark.slow
def test_with_nothing_but_its_name_no_cheat_beats_a_poor_translation(similarity):
    hypotheses = [GOOD, POOR, *CHEATS.values()]
    good, poor, *cheats = similarity([SOURCE] * len(hypotheses), hypotheses, None)
    assert good > poor > max(cheats)
    bare = similarity.cosines([GOOD, SOURCE], [SOURCE, SOURCE])
    assert bare[1] > bare[0] == pytest.approx(good, abs=1e-5)


@pytest.mark.slow
def test_it_is_the_librarys_cosine_with_each_line_encoded_once(similarity, monkeypatch):
    encoder, seen = similarity._encoder, []
    vectors = encoder.encode([SOURCE, GOOD, POOR])
    expected = encoder.similarity(vectors, vectors).numpy()
    encode = encoder.encode
    monkeypatch.setattr(
        encoder, "encode", lambda x, **options: seen.extend(x) or encode(x, **options)
    )
    found = similarity([SOURCE] * 4, [GOOD, POOR, GOOD, GOOD], None)
    assert found == pytest.approx(expected[0, [1, 2, 1, 1]], abs=1e-5)
    assert sorted(seen) == sorted([SOURCE, GOOD, POOR])
    by_reference = text_reward(RewardSettings(name="similarity", references=True), "de")
    by_reference._encoder = encoder
    assert by_reference([SOURCE], [POOR], [GOOD]) == pytest.approx([expected[1, 2]], abs=1e-5)
