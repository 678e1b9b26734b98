"""On-policy distillation against autograd on its plain formula."""

import numpy as np
import pytest
import torch
from torch.nn.functional import kl_div

from minrisk.data.sequences import Sequences
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.search.sampling import generate
from toys import batch_of, objective_of, sentences, take_gradient, toy_model

BATCH = batch_of(sentences([4, 2, 6]), sentences([3, 4, 5], seed=1))
DISTIL = {"name": "distil", "teacher": "big"}


def distributions(model, source, sample):
    memory = model.encode(Sequences.of([source]))
    return model.logits(model.decode(memory, Sequences.of([sample]), np.array([0]))).log_softmax(1)


def kl(log_p, log_q):
    return kl_div(log_q, log_p, reduction="sum", log_target=True)


@pytest.mark.parametrize(
    ("student", "teacher"), [("pre-norm", "general"), ("general", "pre-norm"), ("chat", "chat")]
)
@pytest.mark.parametrize(("forward", "to_start", "mle"), [(0, 0, 0), (0.3, 0.2, 0.1)])
def test_the_chunked_gradient_equals_autograds(student, teacher, forward, to_start, mle):
    model, start, teacher = toy_model(student), toy_model(student), toy_model(teacher, seed=2)
    entry = DISTIL | {"samples": 3, "forward_kl": forward, "kl": to_start, "mle_weight": mle}
    objective = objective_of(entry | {"label_smoothing": 0}, Compute(9), model, teacher=teacher)
    model.load_state_dict(toy_model(student, seed=1).state_dict())
    drawn, loss = objective.candidates(model, model.encode(BATCH.sources), BATCH, RunningMeans()), 0
    sources = BATCH.sources.select(drawn.source_index).tolist()
    for pair in zip(sources, drawn.sequences.tolist(), strict=True):
        p, t, p0 = (distributions(x, *pair) for x in (model, teacher, start))
        own = (1 - forward) * kl(p, t) + forward * kl(t, p) + to_start * kl(p, p0)
        loss = loss + (1 - mle) * own / 3
    for source, target in zip(BATCH.sources.tolist(), BATCH.targets.tolist(), strict=True):
        loss = loss - mle * distributions(model, source, target)[range(len(target)), target].sum()
    (loss / BATCH.total_tokens).backward()
    expected = take_gradient(model)
    objective.backward(model, BATCH, RunningMeans())
    torch.testing.assert_close(take_gradient(model), expected)
    assert not objective.state_dict()  # so no checkpoint holds the teacher


def test_neither_model_scores_more_than_the_budget_however_many_samples(monkeypatch):
    model, teacher, sizes = toy_model(), toy_model(seed=1), []

    def watch(decode):
        def watched(memory, targets, source_index):
            sizes.append(len(targets) * targets.lengths.max())
            return decode(memory, targets, source_index)

        return watched

    for each in (model, teacher):
        monkeypatch.setattr(each, "decode", watch(each.decode))
    objective = objective_of(DISTIL | {"samples": 40}, Compute(50), model, teacher=teacher)
    objective.backward(model, BATCH, RunningMeans())
    assert max(sizes) <= 50 < sum(sizes) / 10


def test_a_larger_teacher_costs_more_operations_and_may_pad_its_vocabulary():
    def operations(teacher):
        objective = objective_of(
            DISTIL, Compute(99), model := toy_model(vocabulary=20), teacher=teacher
        )
        objective.backward(model, BATCH, RunningMeans())
        return objective.operations

    assert operations(toy_model()) < operations(toy_model(vocabulary=900))


def test_a_student_comes_to_write_what_its_teacher_does():
    model, teacher = toy_model().float(), toy_model("gated", seed=3).float()
    teacher.output_table.data *= 3  # it is sure of itself
    entry = DISTIL | {"samples": 4, "length_ratio": 0, "length_margin": 3}
    objective = objective_of(entry, Compute(999), model, teacher=teacher)
    optimizer, divergences = torch.optim.Adam(model.parameters(), 0.02), []

    @torch.no_grad()
    def greedy(writer):
        memory = writer.encode(BATCH.sources)
        return generate(writer, memory, np.arange(3), np.full(3, 3)).sequences.tolist()

    assert greedy(model) != greedy(teacher)
    for step in range(50):
        optimizer.zero_grad()
        objective.backward(
            model, batch_of(BATCH.sources, BATCH.targets, step), means := RunningMeans()
        )
        optimizer.step()
        divergences.append(means.means()["teacher_kl"])
    assert np.mean(divergences[-5:]) < 0.1 * divergences[0]
    assert greedy(model) == greedy(teacher)
