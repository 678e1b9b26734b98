import numpy as np

from minrisk.config.decoding import Decoding
from minrisk.search.reranking import reranked_translations
from minrisk.search.translate import n_best, translate
from toys import sentences, toy_model


def test_it_takes_the_beams_best_by_the_reward_and_a_tie_goes_to_the_likelier():
    model, sources, settings = toy_model(), sentences([4, 2, 6, 3]), Decoding(beam=4)

    def reranked(reward):
        def search(*arguments):
            return reranked_translations(*arguments, lambda found, pairs, index: reward(found))

        return translate(model, sources, settings, search=search)

    beams = n_best(model, sources, settings, 4)
    lists = [beams.sequences.select(np.flatnonzero(beams.source_index == n)) for n in range(4)]
    plain = translate(model, sources, settings)
    largest = [max(x.tolist(), key=sum) for x in lists]
    assert reranked(lambda x: np.bincount(x.rows, x.tokens)) == largest != plain
    assert reranked(lambda x: np.ones(len(x))) == plain
