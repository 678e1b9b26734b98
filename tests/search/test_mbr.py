from functools import partial

import numpy as np
import pytest
from nltk.translate.gleu_score import sentence_gleu

from minrisk.config.decoding import Decoding
from minrisk.config.rewards import RewardSettings
from minrisk.metrics.rewards import RewardOfIds
from minrisk.search.mbr import least_risky, mbr_translations
from minrisk.search.sampling import Sampling, generate
from minrisk.search.translate import translate
from toys import IDS_ONLY, pairs_of, sentences, token_log_probs, toy_model

GLEU = RewardOfIds(RewardSettings(), IDS_ONLY)


@pytest.mark.parametrize("seed", range(5))
def test_the_choice_has_the_best_mean_of_nltks_gleu(seed):
    candidates, samples = sentences([3, 4, 5, 6], 4, seed), sentences([4, 4, 5, 7, 3], 4, seed + 9)
    means = [
        np.mean([sentence_gleu([sample], candidate) for sample in samples.tolist()])
        for candidate in candidates.tolist()
    ]
    assert means[least_risky(candidates, pairs_of(samples, samples), GLEU)] == pytest.approx(
        max(means)
    )


@pytest.mark.parametrize("name", ["pre-norm", "general"])
def test_it_differs_from_beam_search_and_ignores_batching(name):
    model, sources = toy_model(name), sentences([2, 6, 3, 4, 5])
    search = partial(mbr_translations, reward=GLEU)
    together, alone = (
        translate(model, sources, Decoding(batch_tokens=n, mbr={"samples": 8}), search=search)
        for n in (999, 1)
    )
    assert together == alone != translate(model, sources, Decoding())


def test_no_token_below_the_floor_is_drawn():
    model, source = toy_model(), sentences([4])
    first = np.array([token_log_probs(model, source.tokens, [x]).exp().item() for x in range(7)])
    noise = np.linspace(0, 1, 500, endpoint=False)[:, None]
    arguments = (model, model.encode(source), np.zeros(500, int), np.ones(500, int), noise)
    for floor in (np.median(first) * 0.99, 0.999):
        kept = first * (first >= min(floor, first.max()))
        drawn = generate(*arguments, sampling=Sampling(epsilon=floor)).sequences.tokens
        assert np.bincount(drawn, minlength=7) / 500 == pytest.approx(kept / kept.sum(), abs=0.005)
