from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from minrisk.config.models import LstmSettings, TransformerSettings
from minrisk.config.presets import Presets
from minrisk.data.prefixes import shared_prefixes
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.models import build_model, packing
from minrisk.models.fixed_weights import searching
from minrisk.models.native import deferred, lstm, transformer
from minrisk.models.native.dropout import Dropout
from minrisk.models.native.luong import LuongAttention
from minrisk.models.native.recurrent import Recurrent
from minrisk.models.native.source_cache import SourcesInGrid, SourcesInPlace
from toys import LSTM, MODELS, TRANSFORMER, sentences, take_gradient, token_log_probs, toy_model

SOURCES, TARGETS = sentences([4, 1, 7, 3]), sentences([5, 2, 6, 3, 1, 4], seed=1)
OWNERS = np.array([0, 0, 1, 2, 2, 3])


@pytest.mark.parametrize("name", MODELS)
def test_cached_steps_equal_the_full_pass(name):
    model = toy_model(name)
    memory = model.encode(SOURCES)
    full = model.decode(memory, TARGETS, OWNERS)
    decoder, rows = model.start(memory, OWNERS), np.arange(len(TARGETS))
    for position in range(TARGETS.lengths.max()):
        going = np.flatnonzero(TARGETS.lengths[rows] > position)
        if position == 2:
            going = np.repeat(going, 2)  # as a beam does
        decoder.keep(going)
        rows = rows[going]
        places = TARGETS.starts[rows] + position
        stepped = decoder.step(torch.from_numpy(TARGETS.tokens[places - 1]) if position else None)
        torch.testing.assert_close(stepped, full[places])


@pytest.mark.parametrize("way", [SourcesInGrid, SourcesInPlace])
@pytest.mark.parametrize("lengths", [(1, 1, 1), (3, 16, 2), (17, 40, 5)])
@torch.no_grad()
def test_each_hypothesis_of_a_search_attends_to_its_own_source(way, lengths):
    model, owners = toy_model(), np.array([0, 0, 2, 2, 2])
    memory = model.encode(sentences(lengths))
    layers = [layer.source_attention for layer in model.decoder.layers]
    sources = way(layers, memory, np.array([0, 1, 2, 2]))
    sources.keep(np.array([0, 0, 2, 3, 3]))
    queries, layer = torch.randn(len(owners), model.width).double(), layers[-1]
    found = sources.attend(len(layers) - 1, queries)
    for query, owner, row in zip(queries, owners, found, strict=True):
        states = memory.select(owner[None]).states
        parts = layer.query(query[None]), *layer.project(states).chunk(2, 1)
        by_head = (x.unflatten(1, (layer.heads, -1)).transpose(0, 1) for x in parts)
        expected = layer.output(nn.functional.scaled_dot_product_attention(*by_head).flatten())
        torch.testing.assert_close(row, expected)


@pytest.mark.parametrize("name", MODELS)
def test_a_batch_with_shared_sources_scores_as_its_sentences_do_alone(name):
    model = toy_model(name)
    states = model.decode(model.encode(SOURCES), TARGETS, OWNERS)
    together = model.logits(states).log_softmax(1)[range(len(states)), TARGETS.tokens]
    pairs = zip(SOURCES.select(OWNERS).tolist(), TARGETS.tolist(), strict=True)
    torch.testing.assert_close(together, torch.cat([token_log_probs(model, *p) for p in pairs]))


@pytest.mark.parametrize("name", ["general", "plain"])
def test_an_lstm_encodes_the_same_in_groups_of_like_length(name, monkeypatch):
    model, sources, results = toy_model(name), sentences([3, 9, 2, 8, 3, 14]), []
    for padding in (100, 1):
        monkeypatch.setattr(lstm, "CPU_PADDING", padding)
        memory = model.encode(sources)
        (memory.states.sin().sum() + memory.summaries.cos().sum()).backward()
        results.append((memory.states, memory.summaries, take_gradient(model)))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", MODELS)
def test_the_output_depends_on_the_order_of_the_source(name):
    model = toy_model(name)
    first, second = (token_log_probs(model, s, [3, END]) for s in ([2, 5, END], [5, 2, END]))
    assert not torch.allclose(first, second)


@pytest.mark.parametrize("name", ["general", "concat", "local", "layer-norm"])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_deferred_weight_gradients_equal_autograds(name, bfloat16, monkeypatch):
    def gradient(smallest_weight):
        for module in (deferred, packing):
            monkeypatch.setattr(module, "SMALLEST_WEIGHT", smallest_weight)
        with torch.autocast("cpu", enabled=bfloat16):
            states = model.decode(memory.detached(), TARGETS, OWNERS)
        states.square().sum().backward()
        return take_gradient(model)

    model = toy_model(name).float()
    memory = model.encode(SOURCES)
    plain, postponed = gradient(2**30), gradient(0)
    assert (postponed - plain).norm() < plain.norm() * (0.05 if bfloat16 else 1e-5)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("bfloat16", [False, True])
def test_teacher_forcing_works_with_the_weights_that_search_prepares(name, bfloat16):
    model = toy_model(name).float()
    expected = model.decode(model.encode(SOURCES), TARGETS, OWNERS)
    with searching(model, bfloat16):
        found = model.decode(model.encode(SOURCES), TARGETS, OWNERS)
    assert (found - expected).norm() < expected.norm() * (0.1 if bfloat16 else 1e-5)


def test_compiled_layers_give_the_same_gradients_from_a_few_graphs(monkeypatch):
    def gradient(seed):
        lengths = np.random.default_rng(seed).integers(2, 30, (2, 5 + seed))
        sources, targets = map(sentences, lengths)
        model.decode(model.encode(sources), targets, np.arange(len(targets))).sin().sum().backward()
        return take_gradient(model)

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    model, graphs = toy_model(), []
    expected = [gradient(seed) for seed in range(8)]
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    model.compile_layers()
    torch.testing.assert_close([gradient(seed) for seed in range(8)], expected)
    assert 2 <= len(graphs) <= 6


def test_more_odd_batches_than_the_compiler_has_graphs_for_are_not_fatal(monkeypatch):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager"))
    monkeypatch.setattr(transformer, "MOST_GRAPHS", 1)
    model, odd = toy_model(), [sentences(lengths) for lengths in ([3], [2, 2], [2, 5])]
    expected = [model.encode(sources).states for sources in odd]
    torch.compiler.reset()
    with torch._dynamo.config.patch(recompile_limit=1):
        model.compile_layers()
        torch.testing.assert_close([model.encode(sources).states for sources in odd], expected)
    torch.compiler.reset()


def test_logits_without_gradients_equal_the_plain_product():
    model, states = toy_model(vocabulary=37).float(), torch.randn(5, 8)
    with torch.no_grad():
        torch.testing.assert_close(model.logits(states), states @ model.output_table.T)


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_an_encoder_layer_equals_torchs(norm):
    model = build_model(TransformerSettings(**TRANSFORMER | {"encoder_layers": 1}, norm=norm), 7, 7)
    (ours,), source = model.eval().encoder.layers, sentences([5])
    theirs = nn.TransformerEncoderLayer(8, 2, 16, 0.0, norm_first=norm == "pre")
    theirs.self_attn.in_proj_weight = ours.self_attention.project.weight
    theirs.self_attn.out_proj = ours.self_attention.output
    theirs.linear1, theirs.linear2 = ours.feed_forward[0], ours.feed_forward[3]
    x = model.embed("source", torch.from_numpy(source.tokens), source.positions)
    torch.testing.assert_close(model.encode(source).states, model.encoder.norm(theirs(x)))


def test_the_bidirectional_stack_equals_torchs_on_packed_sequences():
    ours = Recurrent(LstmSettings(**LSTM), 6, directions=2)
    theirs = nn.LSTM(6, 4, 2, batch_first=True, bidirectional=True)
    weights = [x for pair in ours.layers for layer in pair for x in layer.lstm.parameters()]
    theirs.load_state_dict(dict(zip(theirs.state_dict(), weights, strict=True)))
    x, lengths = torch.randn(3, 5, 6), np.array([5, 3, 1])
    packed, (last, _) = theirs(nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True))
    outputs, summaries = ours(x, lengths)
    real = torch.from_numpy(np.arange(5) < lengths[:, None])
    expected = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0]
    torch.testing.assert_close(outputs[real], expected[real])
    torch.testing.assert_close(summaries, last.transpose(0, 1).reshape(3, 2, 8))


@pytest.mark.parametrize("scaled", [False, True])
def test_luong_attention_equals_torchs_fused_kernel(scaled):
    attention = LuongAttention(LstmSettings(**LSTM, scale_scores=scaled))
    queries, keys, values = torch.randn(2, 3, 8), torch.randn(2, 5, 8), torch.randn(2, 5, 8)
    mask = torch.arange(5) < torch.tensor([[5], [2]])
    expected = nn.functional.scaled_dot_product_attention(
        queries, keys, values, mask[:, None], scale=8**-0.5 if scaled else 1.0
    )
    torch.testing.assert_close(attention.context(queries, keys, values, mask), expected)


def test_local_attention_sees_only_its_window():
    attention = LuongAttention(LstmSettings(**LSTM, window=2))
    mask = torch.ones(1, 20, dtype=torch.bool)
    weights = attention.align(torch.randn(1, 9, 8), torch.randn(1, 20, 8), mask)
    assert set((weights > 0).sum(2).flatten().tolist()) <= {4, 5}


def test_the_iwslt_transformer_has_the_parameters_that_its_sizes_imply():
    settings = Presets().resolve({"model": "transformer-iwslt"}, "", finetuning=False).model
    with torch.device("meta"):
        model = build_model(settings, 8848, 6632)
    attention, norm = 4 * (512 * 512 + 512), 2 * 512
    feed_forward = 2 * 512 * 1024 + 1024 + 512
    layers = 6 * (attention + feed_forward + 2 * norm) + 6 * (
        2 * attention + feed_forward + 3 * norm
    )
    assert sum(x.numel() for x in model.parameters()) == layers + 512 * (8848 + 6632) == 39_469_056


@pytest.mark.parametrize(("tie", "tables"), [("all", 1), ("decoder", 2), ("none", 3)])
def test_tying_shares_tables(tie, tables):
    model = build_model(TransformerSettings(**TRANSFORMER, tie=tie), 7, 7)
    assert len(list(model.embeddings.parameters())) == tables


def test_dropout_has_its_rate_keeps_the_mean_and_follows_the_seed():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(500, 401))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)
    torch.manual_seed(0)
    assert torch.equal(dropped, Dropout(0.3)(torch.ones(500, 401)))


@pytest.mark.parametrize("seed", range(5))
def test_prefixes_are_shared_exactly_when_source_and_earlier_tokens_agree(seed):
    random = np.random.default_rng(seed)
    targets = Sequences.of([random.integers(0, 3, n).tolist() for n in random.integers(1, 7, 40)])
    owners, numbers = np.sort(random.integers(0, 4, 40)), {}
    pairs = zip(owners, targets.tolist(), strict=True)
    expected = [
        numbers.setdefault((x, *y[:n]), len(numbers)) for x, y in pairs for n in range(len(y))
    ]
    found = shared_prefixes(targets, owners)
    assert found.of_token.tolist() == expected
    assert found.firsts.tolist() == list(map(expected.index, range(len(numbers))))


@pytest.mark.parametrize(("dropout", "rows"), [(False, 4), (True, 9)])
def test_a_transformer_reads_a_shared_prefix_once_unless_under_dropout(dropout, rows):
    model, seen = toy_model().train(dropout), []
    model.decoder.layers[1].feed_forward.register_forward_hook(lambda *x: seen.append(len(x[2])))
    targets = Sequences.of([[3, 4, END], [3, 5, END], [3, 4, END]])
    model.decode(model.encode(sentences([4])), targets, np.zeros(3, int))
    assert seen == [rows]
