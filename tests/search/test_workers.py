"""A search whose batches are shared between workers."""

import threading

import numpy as np
import pytest
import torch

from minrisk.config.decoding import Decoding
from minrisk.data.sequences import Sequences
from minrisk.models.fixed_weights import searching
from minrisk.search.translate import best_translations, translate
from minrisk.search.workers import count_workers
from tiny_models import tiny_folder
from toys import toy_model

RANDOM = np.random.default_rng(0)
SOURCES = Sequences.of([[*RANDOM.integers(4, 20, 1 + n % 7), 2] for n in range(24)])


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(("name", "beam"), [("pre-norm", 1), ("pre-norm", 3), ("general", 3)])
def test_two_workers_find_what_one_does(name, beam, bfloat16, threads):
    model, found, seen = toy_model(name, 20).float(), [], set()
    model.set_styles(2)

    def search(*arguments):
        modes = torch.get_num_threads(), torch.is_autocast_enabled("cpu")
        seen.add((threading.current_thread() is threading.main_thread(), *modes))
        return best_translations(*arguments)

    for count in (1, 2):
        threads(count)
        done, settings = [], Decoding(beam=beam, batch_tokens=16, style=1)
        with searching(model, bfloat16):
            found.append(translate(model, SOURCES, settings, done.append, search))
        assert done == sorted(done) and done[-1] == len(SOURCES)
    assert found[0] == found[1]
    assert seen == {(True, 1, bfloat16), (False, 1, bfloat16)}
    assert torch.get_num_threads() == 2


def test_a_workers_failure_ends_the_search_and_gives_the_threads_back(threads):
    def search(*arguments):
        raise ValueError("in a worker")

    threads(2)
    with pytest.raises(ValueError, match="in a worker"):
        translate(toy_model(vocabulary=20), SOURCES, Decoding(batch_tokens=16), search=search)
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize(
    ("count", "batches", "workers"),
    [(1, 9, 1), (2, 0, 1), (2, 1, 1), (6, 9, 3), (16, 3, 2), (16, 9, 4)],
)
def test_every_thread_has_a_worker_and_every_worker_a_batch(count, batches, workers, threads):
    threads(count)
    assert count_workers(toy_model(), batches) == workers


def test_a_pretrained_model_has_one_worker(threads):
    threads(2)
    assert count_workers(tiny_folder("t5").model, 9) == 1
