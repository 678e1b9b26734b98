"""A user's own objective, from a study folder: the one in the docs, and faulty ones."""

import re
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

import in_process
from minrisk.errors import UserError
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration.doctor.contracts import check_contracts
from minrisk.planning.experiment import load_experiment
from minrisk.storage import read_json

DOCS = (Path(__file__).parents[2] / "docs/methods.md").read_text(encoding="utf-8")
SECTION = DOCS.partition("## Your own objective")[2]
CODE, SETTINGS = (re.search(f"```{x}\n(.*?)```", SECTION, re.DOTALL)[1] for x in ("python", "yaml"))
RETURN = CODE.splitlines()[-1].strip()
LAST_LINE = len(CODE.splitlines())


def planned(target):
    """Without the shipped config, which takes longer to load than all the rest."""
    config = yaml.safe_load(Path("config.yaml").read_text())
    return plan_targets(load_experiment(config), [target])


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Gives the function that writes the module."""

    def write(code):
        sys.modules.pop("my_losses", None)
        Path("my_losses.py").write_text(code)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    in_process.set_up(f"runs: {{own: {{like: mrt, {SETTINGS.strip()}}}}}")
    yield write
    for name in ("my_losses", "my_margins"):
        sys.modules.pop(name, None)


def test_the_docs_example_trains_and_reruns_when_its_code_changes(study):
    assert LAST_LINE < 30
    study(CODE + "\nimport my_margins\n")
    Path("my_margins.py").write_text("WIDE = 1\n")
    model = "results/runs/own/seed-1/model"
    assert in_process.trained(model) == ["mle", "own"]
    assert all(
        x["own_loss"] > 0 < x["gradient_norm"]
        for x in read_json(Path(model, "curves.json"))["train"]
    )
    Path("my_margins.py").write_text("WIDE = 1  # a comment\n")
    assert planned(model).makers[Path(model)].finished
    Path("my_margins.py").write_text("WIDE = 2\n")
    assert [x.label for x in planned(model).jobs.values() if not x.finished] == [
        "finetune own, seed 1"
    ]
    assert len(list(check_contracts(list(planned("own").jobs.values())))) == 1


def test_it_gets_controls(study):
    study(CODE)
    own = "{like: mrt, objective: {name: 'my_losses:Ranking', reward: constant}}"
    in_process.configure(
        f"{{runs: {{own: {own}}}, studies: {{toy: {{runs: [own], controls: true}}}}}}"
    )
    controls = planned("toy").experiment.designs["toy"].baselines["own"]
    assert {"more-mle", "constant", "equal-compute"} < controls.keys()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (RETURN, "return group.scores", rf"AttributeError.*my_losses.py, line {LAST_LINE}\)"),
        (RETURN, "return torch.stack([])", rf"RuntimeError.*my_losses.py, line {LAST_LINE}\)"),
        (RETURN, "return shortfalls", r"one number as a tensor, not the shape \[8, 8\].*, line"),
        (RETURN, "return shortfalls.sum().detach()", r"no gradient.*my_losses.py, line"),
        (RETURN, "return shortfalls[better].mean()", "NaN or infinite when a group's rewards"),
        ("import torch", "import torch_extras", r"torch_extras.*my_losses.py, line 2\)"),
        ("import torch", "import torch torch", r"SyntaxError.*my_losses.py, line 2\)"),
        ("margin: float", "gap: float", r"`args`: .*'margin'.*my_losses.py, line 7\)"),
        ("class Ranking(Loss)", "class Ranking", r"subclass of minrisk.Loss.*line 7\)"),
        ("super().__init__()", "pass", r"must call `super.*line 7\)"),
        ("class Ranking", "class Ranked", "has no attribute 'Ranking'"),
    ],
)
def test_a_fault_is_named_with_its_place_before_any_job(study, old, new, message):
    study(CODE.replace(old, new))
    with pytest.raises(UserError, match=f"^runs.own: objective my_losses:Ranking.*{message}"):
        planned("own")


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("self.margin += 0.1; " + RETURN, "depends on how the batch is chunked"),
        ("return (scores * torch.rand(len(scores))).sum()", "depends on how the batch is chunked"),
        ("return 0 * scores.sum()", "gives the model no gradient"),
        ("return (scores / (group.lengths - 1)).sum()", "NaN or infinite in step 2"),
    ],
)
def test_the_doctor_finds_a_broken_contract(study, new, message):
    study(CODE.replace(RETURN, new))
    jobs = list(planned("own").jobs.values())
    with pytest.raises(UserError, match=f"^runs.own: .*{message}.*my_losses.py, line"):
        list(check_contracts(jobs))


def test_its_parameters_and_buffers_resume_exactly(train, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("counting_loss.py").write_text(
        "from toys import Weighted, torch\n"
        "class Counting(Weighted):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.register_buffer('groups', torch.zeros(()))\n"
        "    def forward(self, group):\n"
        "        self.groups += 1\n"
        "        return super().forward(group)\n"
    )
    objective = {"name": "counting_loss:Counting", "samples": 2}
    settings = {"init": train("start", steps=2), "objective": objective, "guard": False}
    settings |= {"steps": 4, "batch_tokens": 30, "lr": 1e-3}
    alone, broken = train("alone", **settings), train("broken", 2, **settings)
    train("broken", **settings)
    assert broken.status()["first_step"] == 2
    last = [load_file(max(state.checkpoints.iterdir())) for state in (broken, alone)]
    torch.testing.assert_close(*last, rtol=0, atol=0)
    assert last[0]["objective/groups"] > 4 and last[0]["weights/objective.own.baseline"] < 0.7
