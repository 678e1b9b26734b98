from pathlib import Path

import pytest

from minrisk.config.rewards import RewardSettings
from minrisk.errors import UserError
from minrisk.metrics.rewards import text_reward
from minrisk.shipping.model_folder import ModelFolder
from toys import token_log_probs

REVERSE = Path(__file__).parents[1] / "formats/v1/transformer"  # German to English
SETTINGS = RewardSettings(name="round-trip", model=str(REVERSE))


def test_it_is_the_mean_log_probability_of_the_source():
    sources = ["one two three.", "eight.", "one two three.", "one two three.", ""]
    hypotheses = ["eins zwei drei.", "acht.", "vier sechs.", "", "eins."]
    folder, expected = ModelFolder.load(REVERSE), []
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        sides = (folder.codec.source, hypothesis), (folder.codec.target, source)
        ids = [side.encode(side.tokenizer.tokenize(line)) for side, line in sides]
        expected.append(token_log_probs(folder.model.eval(), *ids).mean().item())
    found = text_reward(SETTINGS, "de")(sources, hypotheses, None)
    assert found == pytest.approx(expected, abs=1e-4)
    assert found[0] > max(found[2:4])


def test_a_model_of_the_wrong_direction_is_refused():
    with pytest.raises(UserError, match="translates from de, but it must translate back from en"):
        text_reward(SETTINGS, "en")(["eins."], ["one."], None)
