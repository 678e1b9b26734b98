"""minrisk's training step and search. Unlike the peers', its time includes making the batch."""

import minrisk.steps  # noqa: F401  # it must come before torch, as it does in a job

# isort: split
from contextlib import ExitStack
from pathlib import Path

import torch
from plain_ways import do_without
from serve import Round, Task, serve

from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.data.lengths import LengthLimits
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.models import build_model
from minrisk.models.fixed_weights import searching
from minrisk.objectives.means import RunningMeans
from minrisk.run_state import RunState
from minrisk.search.translate import translate
from minrisk.shipping.devices import choose_device
from minrisk.training.job import Job, assemble

JOB = ExitStack()  # a decoding job prepares the weights once, for all its batches


def prepare(task: Task) -> Round:
    if "without" in task:
        do_without(task["without"])
    start = Path(task["init"] or "subwords")
    run = Presets().resolve(task["run"], "run", finetuning=bool(task["init"]))
    train, codec = Path(task.get("train", "train")), task.get("codec") and Path(task["codec"])
    job = Job(run, 1, train, Path("valid"), start, RunState(Path("unused")), codec=codec)
    device = choose_device(task["threads"], trains_native=job.is_native and not task["beam"])
    learner = assemble(job, device)[0]
    model = learner.model
    print("parameters", sum(weight.numel() for weight in model.parameters()))
    if not task["beam"]:

        def update(index: int) -> float | None:
            means = RunningMeans()
            learner.update(index + 1, means)
            print(found := means.means())
            return found.get("reward")

        return update

    if run.model and (size := task["vocabulary"]) != model.vocabulary_size:
        model = build_model(run.model, size, size).to(device)
    model.eval().limits = LengthLimits(ratio=0, margin=task["steps"])
    with torch.no_grad():
        model.output_table[END] = 0  # so it never ends a sentence early
    JOB.enter_context(searching(model, bfloat16=False))

    def search(index: int) -> None:
        sources = Sequences.of([[*ids, END] for ids in task["batches"][index][0]])
        found = translate(model, sources, Decoding(beam=task["beam"]))
        assert set(map(len, found)) == {task["steps"]}

    return search


serve(prepare)
