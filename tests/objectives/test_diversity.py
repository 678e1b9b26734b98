"""The reward for diversity, its control, and the styles that it leaves in a model."""

import math

import numpy as np
import pytest
import torch
from sacrebleu import corpus_bleu

import minrisk
from minrisk.config.objectives import DiversitySettings
from minrisk.data.sequences import Sequences
from minrisk.errors import UserError
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.variety import variety
from minrisk.models.fixed_weights import searching
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.shipping.export import to_ctranslate2
from minrisk.storage import read_json
from toys import IDS_ONLY, batch_of, sentences, take_gradient, token_log_probs, toy_model

BATCH = batch_of(sentences([4, 2, 6, 3]), sentences([3, 5, 4, 2], seed=1))


def states_of(model, source, target):
    memory = model.encode(Sequences.of([source]))
    return model.decode(memory, Sequences.of([target]), np.array([0]))


@pytest.mark.parametrize(("name", "styles"), [("pre-norm", 4), ("plain", 3), ("gated", 1)])
@pytest.mark.parametrize("chunk_tokens", [6, 1000])
def test_both_gradients_are_autograds(name, styles, chunk_tokens):
    model, start = toy_model(name), toy_model(name)
    settings = DiversitySettings(styles=styles, alpha=0.3, actor_weight=0.7, label_smoothing=0)
    objective = build_objective(settings, Compute(chunk_tokens), model, IDS_ONLY)
    for weight in (*objective.parameters(), *model.parameters()):
        weight.data += 0.2 * torch.randn_like(weight)
    objective.backward(model, BATCH, RunningMeans())
    found = take_gradient(model), take_gradient(objective)

    labels, loss, guessing = objective.labels(BATCH), 0, 0
    assert len(set(labels)) > 1 or styles == 1
    for row, z in enumerate(labels.tolist()):
        pair = BATCH.select(np.array([row]))
        (source,), (reference,) = pair.sources.tolist(), pair.targets.tolist()
        with model.in_style(z):
            with searching(model, bfloat16=False):
                drawn = objective.draw(model, model.encode(pair.sources), pair, 1, 0)
            (sample,) = drawn.sequences.tolist()
            log_p = model.logits(states_of(model, source, sample)).log_softmax(1)
            loss -= 0.1 * token_log_probs(model, source, reference).sum()
        unlabelled = states_of(start, source, sample).detach()
        likely = start.logits(unlabelled).softmax(1) >= 0.02
        log_q = objective.discriminator(unlabelled, torch.arange(7).expand(len(sample), -1))[..., z]
        reward = likely * (log_q - math.log(1 / styles))
        loss += 0.7 * (log_p.exp() * (0.3 * log_p - reward.detach())).sum()
        guessing -= (likely * log_p.exp().detach() * log_q).sum()
    ((loss + guessing) / BATCH.total_tokens).backward()
    torch.testing.assert_close(found, (take_gradient(model), take_gradient(objective)))


def test_styles_come_to_differ_and_stay_with_the_model_folder(train, tmp_path):
    start = train("start", steps=60)
    objective = {"name": "diversity", "styles": 2, "actor_weight": 3, "style_lr": 0.02}
    settings = {"objective": objective, "steps": 40, "lr": 0.01, "valid_beam": 1, "select": "last"}
    folder = train("styled", init=start, **settings).model
    styled, lines = minrisk.load(folder), (tmp_path / "data/news.de").read_text().splitlines()
    first, second = (styled.translate(lines, style=n) for n in range(2))
    assert styled.translate(lines) == first
    assert first != second
    rewards = [point["style_reward"] for point in read_json(folder / "curves.json")["train"]]
    assert np.mean(rewards[-10:]) > 0.01 > abs(np.mean(rewards[:5]))
    assert [found[0].text for found in styled.n_best(lines, 1, style=1)] == second
    with pytest.raises(UserError, match="no style 2: the model has 0 to 1"):
        styled.translate(lines, style=2)
    with pytest.raises(UserError, match="has no styles"):
        minrisk.load(start.model).translate(lines, style=1)
    with pytest.raises(UserError, match="has styles"):
        to_ctranslate2(folder, tmp_path / "export", "float32")


def test_variety_is_sacrebleus_on_the_best_line_of_each():
    references = ["the cat sat on the mat", "a dog ran in the big park", "we like tea a lot"]
    one = ["the cat sat on a mat", "dogs run about", "we like tea very much"]
    other = ["a cat lay down", "a dog ran in the park", "we like tea very much"]
    assert variety([one, other], EvalSet("en", None, [references])) == pytest.approx(
        {
            "differing": 200 / 3,
            "mutual_bleu": (corpus_bleu(one, [other]).score + corpus_bleu(other, [one]).score) / 2,
            "mean_bleu": np.mean([corpus_bleu(x, [references]).score for x in (one, other)]),
            "best_bleu": corpus_bleu([one[0], *other[1:]], [references]).score,
        }
    )
