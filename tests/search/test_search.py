from collections import Counter

import numpy as np
import pytest
import torch

from minrisk.config.decoding import Decoding
from minrisk.data.lengths import MAX_SOURCE_PIECES, cut_long
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.search import stretches
from minrisk.search.beam import beam_search
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.ranking import best_tokens, tokens_at
from minrisk.search.sampling import Sampling, generate
from minrisk.search.shared_beams import SharedBeams
from minrisk.search.translate import translate
from toys import MODELS, all_outputs, sentences, token_log_probs, toy_model

PENALTIES = {
    "none": (Decoding(beam=100, alpha=0), lambda n: 1),
    "power": (Decoding(beam=100, alpha=1.2), lambda n: n**1.2),
    "gnmt": (Decoding(beam=100, length_penalty="gnmt", alpha=2), lambda n: ((5 + n) / 6) ** 2),
}


@pytest.mark.parametrize("name", ["pre-norm", "general"])
@pytest.mark.parametrize("penalty", PENALTIES)
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(name, penalty):
    settings, divisor = PENALTIES[penalty]
    model, sources, limits = toy_model(name, 4), sentences([3, 5, 2], 4), np.array([4, 2, 3])
    found = beam_search(model, model.encode(sources), limits, settings, count=3)
    expected = []
    for source, limit in zip(sources.tolist(), limits, strict=True):
        scored = [
            (token_log_probs(model, source, y).sum().item(), y) for y in all_outputs(4, limit)
        ]
        expected += sorted(scored, key=lambda pair: -pair[0] / divisor(len(pair[1])))[:3]
    assert found.sequences.tolist() == [output for _, output in expected]
    assert found.log_probs == pytest.approx([log_prob for log_prob, _ in expected])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("beam", [1, 4])
def test_translations_depend_neither_on_batching_nor_on_order(name, beam):
    model, sources = toy_model(name, 30), sentences([2, 4, 21, 1, 9, 4], 30)
    alone = translate(model, sources, Decoding(beam=beam, batch_tokens=1))
    assert translate(model, sources, Decoding(beam=beam)) == alone
    backwards = sources.select(slice(None, None, -1))
    assert translate(model, backwards, Decoding(beam=beam, batch_tokens=15)) == alone[::-1]
    assert alone[3] == [END]


@pytest.mark.parametrize("name", ["pre-norm", "general"])
def test_length_penalties_share_one_beam_and_each_finds_what_it_finds_alone(name, monkeypatch):
    model, sources = toy_model(name, 3), sentences([2, 4, 12, 1, 9, 4, 7, 3], 3)
    decodings = [Decoding(beam=4, alpha=alpha) for alpha in (0, 1, 3)]
    decodings += [Decoding(beam=4, alpha=2, length_penalty="gnmt"), Decoding(beam=2)]
    alone = [translate(model, sources, settings) for settings in decodings]
    assert alone[0] != alone[2]
    encoded, encode, shared = [], model.encode, SharedBeams(decodings)
    monkeypatch.setattr(model, "encode", lambda batch: encoded.append(batch) or encode(batch))
    assert [translate(model, sources, x, search=shared) for x in decodings] == alone
    assert len(encoded) == 2  # one search for each size of beam


@torch.no_grad()
def test_greedy_search_takes_the_likeliest_token_each_time():
    model, source = toy_model(), sentences([5])
    (output,) = generate(
        model, model.encode(source), np.array([0]), np.array([6])
    ).sequences.tolist()
    states = model.decode(model.encode(source), Sequences.of([output]), np.array([0]))
    assert model.logits(states).argmax(1).tolist() == output


@torch.no_grad()
def test_samples_follow_the_models_distribution():
    model, source, count = toy_model("general", 3), sentences([3], 3), 20_000
    noise = np.random.default_rng(0).random((count, 3))
    found = generate(model, model.encode(source), np.zeros(count, int), np.full(count, 3), noise)
    drawn = list(map(tuple, found.sequences.tolist()))
    for output, times in Counter(drawn).items():
        log_prob = token_log_probs(model, source.tolist()[0], output).sum().item()
        assert times / count == pytest.approx(np.exp(log_prob), abs=0.012)
        assert found.log_probs[drawn.index(output)] == pytest.approx(log_prob)


@pytest.mark.parametrize(("size", "count"), [(5, 9), (1000, 1), (4001, 6), (1024, 8)])
def test_best_tokens_equal_topk(size, count):
    scores = torch.randn(50, size, generator=torch.Generator().manual_seed(0))
    scores[0, -1] = 99
    assert torch.equal(best_tokens(scores, count)[1], scores.topk(min(count, size)).indices)


def test_best_tokens_are_distinct_where_few_are_possible():
    scores = torch.full((3, 1001), -torch.inf)
    scores[0, [3, 5]], scores[1, 1000] = torch.tensor([1.0, 2.0]), 0.0
    values, tokens = best_tokens(scores, 6)
    assert torch.equal(values, scores.topk(6).values)
    assert torch.equal(values, scores.gather(1, tokens))
    assert [len(set(row)) for row in tokens.tolist()] == [6] * 3


@pytest.mark.parametrize("beam", [1, 3])
def test_an_output_layer_in_parts_changes_no_translation(beam, monkeypatch):
    model, sources, rows = toy_model("layer-norm"), sentences([2, 9, 4, 7, 3, 5, 8]), []
    whole, logits = translate(model, sources, Decoding(beam=beam)), model.logits
    monkeypatch.setattr("minrisk.search.ranking.MOST_LOGITS", 0)
    monkeypatch.setattr("minrisk.search.ranking.FEWEST_ROWS", 2)
    monkeypatch.setattr(model, "logits", lambda x: rows.append(len(x)) or logits(x))
    assert translate(model, sources, Decoding(beam=beam)) == whole
    assert max(rows) == 2


@pytest.mark.parametrize("size", [5, 128, 256, 1001])
def test_sampling_by_blocks_equals_a_plain_running_sum(size):
    torch.manual_seed(0)
    odds, shares = torch.rand(2000, size).double() ** 8, torch.rand(2000, 1).double()
    running = odds.cumsum(1)
    expected = torch.searchsorted(running, shares * running[:, -1:], right=True)
    assert torch.equal(tokens_at(odds, torch.arange(2000), shares[:, 0]), expected[:, 0])


def test_a_long_source_is_cut_with_a_warning_that_gives_its_line(caplog):
    cut = cut_long(sentences([2, 5000, 3]), "input")
    assert cut.lengths.tolist() == [2, MAX_SOURCE_PIECES + 1, 3]
    assert [ids[-1] for ids in cut.tolist()] == [END] * 3
    assert "input, line 2" in caplog.text


@pytest.mark.parametrize(("temperature", "top_k"), [(0.5, None), (1, 2), (2, 3)])
def test_temperature_and_top_k_shape_what_is_drawn_and_not_its_log_probability(temperature, top_k):
    model, source = toy_model(), sentences([4])
    log_probs = np.array([token_log_probs(model, source.tokens, [x]).item() for x in range(7)])
    expected = np.exp(log_probs / temperature) * (np.argsort(np.argsort(-log_probs)) < (top_k or 7))
    noise = np.linspace(0, 1, 500, endpoint=False)[:, None]
    rows = (np.zeros(500, int), np.ones(500, int), noise)
    found = generate(model, model.encode(source), *rows, sampling=Sampling(temperature, top_k))
    shares = np.bincount(found.sequences.tokens, minlength=7) / 500
    assert shares == pytest.approx(expected / expected.sum(), abs=0.005)
    assert found.log_probs == pytest.approx(log_probs[found.sequences.tokens])


@pytest.mark.parametrize("name", ["pre-norm", "general"])
@pytest.mark.parametrize("seed", range(4))
def test_a_gpus_stretches_of_tokens_find_what_single_steps_do(name, seed, monkeypatch):
    random = np.random.default_rng(seed)
    model, limits = toy_model(name, 6), random.integers(3, 20, 7)
    memory = model.encode(sentences(random.integers(2, 9, 7), 6, seed=seed))
    noise, rows = random.random((7, 20)), np.arange(7)
    prefixes = Sequences.of([[2] * length for length in random.integers(0, 3, 7)])

    def searches():
        beams = beam_search(model, memory, limits, Decoding(beam=2 + seed, alpha=1.5), count=9)
        return Hypotheses.join([beams, generate(model, memory, rows, limits, noise, prefixes)])

    expected = searches()
    monkeypatch.setattr(stretches, "CPU_STRETCH", stretches.GPU_STRETCH)
    found = searches()
    assert found.sequences.tolist() == expected.sequences.tolist()
    assert found.log_probs == pytest.approx(expected.log_probs)


@pytest.mark.parametrize("name", ["pre-norm", "general"])
@pytest.mark.parametrize("seed", range(3))
def test_samples_share_a_row_while_they_agree_and_are_what_each_would_be_alone(name, seed):
    random, model, rows_seen = np.random.default_rng(seed), toy_model(name, 4), []
    memory, owners = model.encode(sentences([3, 5, 2], 4, seed)), np.repeat(np.arange(3), 8)
    limits, noise = random.integers(2, 20, 24), random.random((24, 20))
    prefixes = Sequences.of([[2] * length for length in random.integers(0, 2, 24)])
    alone = Hypotheses.join(
        [
            generate(model, memory, owners[at], limits[at], noise[at], prefixes.select(at))
            for at in np.arange(24)[:, None]
        ]
    )
    model.embeddings.register_forward_hook(lambda part, inputs, x: rows_seen.append(len(x)))
    found = generate(model, memory, owners, limits, noise, prefixes)
    samples = found.sequences.tolist()
    assert samples == alone.sequences.tolist()
    assert found.log_probs == pytest.approx(alone.log_probs)
    starts = {(x, *y[:n]) for x, y in zip(owners, samples, strict=True) for n in range(len(y))}
    assert sum(rows_seen) == len(starts) < len(found.sequences.tokens)


def test_under_dropout_each_sample_has_a_mask_of_its_own():
    model = toy_model().train()
    rows = (np.zeros(4, int), np.full(4, 1), np.full((4, 1), 0.5))
    assert len(set(generate(model, model.encode(sentences([4])), *rows).log_probs)) == 4
