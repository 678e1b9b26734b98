"""The jobs that make a run's model."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from minrisk.config import evaluation_paths, paths
from minrisk.config.base import Entry, look_up, parse
from minrisk.config.decoding import Decoding
from minrisk.config.files import monolingual_files
from minrisk.config.presets import Presets
from minrisk.config.rewards import REVERSE_SEED, RewardSettings
from minrisk.config.runs import Run
from minrisk.config.starts import Start
from minrisk.data.defaults import is_lossless
from minrisk.data.monolingual import check_monolingual
from minrisk.errors import UserError, naming
from minrisk.jobs.data import (
    DatasetEntry,
    binarize,
    downloads,
    fetch_model,
    is_for_pretrained,
    raw_training_text,
    subwords,
    tokenize,
)
from minrisk.jobs.plan import Plan
from minrisk.jobs.preflight import check_run
from minrisk.jobs.request import Request, given, metric_meaning
from minrisk.planning.controls import unused_by_training
from minrisk.planning.reverse_runs import decoding_rewards, leaves
from minrisk.planning.vocabularies import situation
from minrisk.run_state import SAMPLES
from minrisk.storage import read_json, read_note
from minrisk.store.folders import BOARD, CHECKPOINTS, LOG
from minrisk.store.publishing import Place
from minrisk.trial_results import TRIAL_FILE

Split = Annotated[Path, Field(description="a binarised split")]


class BacktranslateRequest(Request):
    step = "backtranslate"

    settings: DatasetEntry
    shard: int = Field(description="counted from 0")
    model: Path = Field(description="the reverse model's folder")
    decode: Decoding | None = Field(
        default=None, description="its run's `decode`, if not the folder's"
    )
    subwords: Path = Field(description="the dataset's")
    tokenized: list[Path] = Field(description="all its splits")

    def meaning(self) -> Entry:
        dataset, text = self.settings, self.settings.monolingual
        assert text is not None
        return given(self, exclude=self.operational) | {
            "settings": given(text, exclude={"files", "downloads", "run", "ratio"}),
            "decode": self.decode and given(self.decode, exclude={"batch_tokens", "beam"}),
            "text": monolingual_files(dataset),
            "clean": dataset.clean,
        }


def synthetic(plan: Plan, name: str) -> list[Path]:
    """The shards of a dataset's back-translated pairs."""
    dataset = look_up(name, plan.experiment.datasets, "dataset", "target")
    if (text := dataset.monolingual) is None:
        return []
    shards = [Path(paths.synthetic(name, shard)) for shard in range(text.shards)]
    if shards[0] in plan.makers:
        return shards
    with naming(f"datasets.{name}.monolingual"):
        downloads(plan, monolingual_files(dataset))
    decoding = plan.registry.runs[text.run].decode
    reward_models(plan, filter(None, [decoding.reward]))
    for shard, place in enumerate(shards):
        request = BacktranslateRequest(
            settings=dataset,
            shard=shard,
            model=model(plan, plan.registry.trained(text.run), REVERSE_SEED),
            decode=decoding,
            subwords=subwords(plan, name),
            tokenized=[tokenize(plan, name, split) for split in dataset.splits],
        )
        plan.add(request, {"dataset": name, "shard": shard}, str(place))
    if not all(plan.makers[place].finished for place in shards):
        with naming(f"datasets.{name}.monolingual"):
            check_monolingual(dataset)  # now, and not after the reverse run has trained
    return shards


def reward_models(plan: Plan, rewards: Iterable[RewardSettings]) -> None:
    """Plan the models that these rewards run."""
    for leaf in leaves(rewards):
        if leaf.run:
            model(plan, leaf.run, REVERSE_SEED)
        elif (start := leaf.scoring_model) and not start.folder:
            fetch_model(plan, start, for_reward=True)


class TeacherDecodeRequest(Request):
    step = "teacher_decode"

    settings: Decoding = Field(default=Decoding(), description="the teacher's `decode`")
    model: Path = Field(description="the teacher's model folder")
    tuned: Path | None = Field(
        default=None, description="from tune_decoding, in place of the settings"
    )
    tokenized: Path = Field(description="the student's training split, with its raw lines")
    subwords: Path = Field(description="the student's")

    def meaning(self) -> Entry:
        return super().meaning() | {"settings": given(self.settings, exclude={"batch_tokens"})}


def _teacher_model(plan: Plan, teacher: str) -> Path:
    return model(plan, plan.registry.trained(teacher), plan.registry.teacher_seed(teacher))


def teacher_translations(plan: Plan, data: str, teacher: str) -> Path:
    """The training split of `data`, with the teacher's translations in place of references."""
    from minrisk.jobs.evaluation import tuning  # that module imports this one

    if (place := Path(paths.binary(data, "train")).parents[1] / "taught" / teacher) in plan.makers:
        return place
    look_up(teacher, plan.registry.runs, "run", "target")
    seed = plan.registry.teacher_seed(teacher)
    check_run(plan.experiment, teacher)
    reward_models(plan, decoding_rewards(teacher, plan.registry))
    request = TeacherDecodeRequest(
        settings=plan.registry.runs[teacher].decode,
        model=_teacher_model(plan, teacher),
        tuned=tuning(plan, teacher, seed),
        tokenized=raw_training_text(plan, data),
        subwords=subwords(plan, data),
    )
    return plan.add(request, {"run": teacher, "seed": seed, "dataset": data}, str(place))


class TrainRequest(Request):
    step = "train"
    outputs = ("model",)
    fills_folder = True
    operational = Request.operational | {"in_sweep", "trial"}

    settings: Run = Field(description="an entry of `runs`")
    train: Split
    valid: Split
    raw_text: Path | None = Field(None, description="the tokenised split, with its raw lines")
    is_pretrained: bool = False  # its first start is a transformers model, which reads by sentence
    synthetic: list[Path] = Field(default=[], description="back-translations")
    synthetic_ratio: float = Field(default=1.0, description="to each real pair")
    seed: int = 1
    subwords: Path | None = Field(
        default=None, description="the data's codec; with --init, if borrowed"
    )
    init: Path | None = Field(
        default=None, description="fine-tune this model or transformers folder"
    )
    match: Path | None = Field(
        default=None, description="spend as much compute as this model folder did"
    )
    teacher: Path | None = Field(default=None, description="a model folder, for `distil`")
    taught: Path | None = Field(
        default=None, description="from teacher_decode, for sequence-level `distil`"
    )
    in_sweep: bool = Field(default=False, description="record divergence, and exit with 0")
    trial: list[Decoding] | None = None  # time a few steps and these searches, and train nothing

    @classmethod
    def from_options(cls, options: Entry) -> Self:
        init, own_subwords = options.get("init"), bool(options.get("subwords"))
        if not init and not own_subwords:
            raise UserError("give --subwords to pretrain, or --init to fine-tune.")
        case = situation(init and str(init), moves=bool(init) and own_subwords)
        entry = options.get("settings", {})
        run = Presets().resolve(entry, "settings", finetuning=bool(init), situation=case)
        if run.objective.kind == "distil":
            needed = "taught" if run.objective.is_sequence_level else "teacher"
            if not options.get(needed):
                raise UserError(f"this kind of `distil` needs --{needed}.")
        return parse(cls, options | {"settings": run}, "")

    @property
    def rule(self) -> str:
        return "finetune" if self.init else "pretrain"

    def meaning(self) -> Entry:
        settings = given(self.settings, exclude=unused_by_training(self.settings))
        settings["select"] = metric_meaning(self.settings.select)
        meaning = super().meaning() | {"settings": settings}
        if self.is_pretrained:
            meaning["reading_version"] = 2
            meaning |= {"split": False} if self.settings.decode.split is False else {}
        return meaning | ({"reward_version": 3} if self.has_revised_reward else {})

    @property
    def has_revised_reward(self) -> bool:
        """Whether it trains on a reward that 0.1.0 computed in another way."""
        rewards = leaves(filter(None, [self.settings.objective.rewarded_by]))
        return any(reward.is_safe or reward.name == "keeps" for reward in rewards)


def _raw_text(plan: Plan, name: str) -> Path | None:
    """For a reward that reads text, unless the model's ids spell that text exactly."""
    reward, root = plan.registry.runs[name].objective.rewarded_by, plan.registry.root(name)
    owner = plan.experiment.datasets[str(root.dataset)]
    is_spelled = root.model is not None and is_lossless(owner.subwords, owner.text)
    if reward is None or not reward.goes_beyond_bleu or is_spelled:
        return None
    return raw_training_text(plan, plan.experiment.data_of(name))


def _taught(plan: Plan, name: str) -> Path | None:
    """A trial does without, as translating the text would take as long as ever."""
    objective = plan.registry.runs[name].objective
    if objective.kind != "distil" or not objective.is_sequence_level or plan.trials is not None:
        return None
    return teacher_translations(plan, plan.experiment.data_of(name), str(objective.teacher))


def _train(plan: Plan, name: str, seed: int) -> TrainRequest:
    experiment, run = plan.experiment, plan.registry.runs[name]
    data, start = experiment.data_of(name), None
    if (only_seed := plan.registry.only_seed(name)) is not None:
        seed = only_seed  # so all of a study's seeds name one job
    if run.init:
        origin = plan.registry.trained(run.init)
        own_seed = plan.registry.runs[origin].seed
        start = model(plan, origin, seed if own_seed is None else own_seed)
    elif run.pretrained:
        with naming(f"runs.{name}.pretrained"):
            start = fetch_model(plan, Start(pretrained=run.pretrained, revision=run.revision))
    text = None if start else experiment.datasets[data].monolingual
    matched = run.match_compute and plan.registry.trained(run.match_compute)
    reward_models(plan, run.rewards)
    return TrainRequest(
        settings=run,
        train=binarize(plan, data, "train"),
        valid=binarize(plan, data, "valid"),
        raw_text=_raw_text(plan, name),
        is_pretrained=is_for_pretrained(plan, data),
        synthetic=synthetic(plan, data) if text else [],
        synthetic_ratio=text.ratio if text else 1.0,
        seed=seed,
        subwords=subwords(plan, data) if data != run.dataset or not start else None,
        init=start,
        match=model(plan, matched, seed) if matched else None,
        teacher=_teacher_model(plan, run.teacher) if run.teacher else None,
        taught=_taught(plan, name),
        in_sweep=any(name in points for points in plan.registry.sweeps.values()),
        trial=None if plan.trials is None else plan.trials.get(name, []),
    )


class ChooseRequest(Request):
    step = "choose"
    outputs = ("model",)

    settings: dict[str, Any] = Field(description="each point's values, by its run's name")
    seed: int = 1

    def meaning(self) -> Entry:
        points = [
            (x, values, Path(paths.model(x, self.seed))) for x, values in self.settings.items()
        ]
        return {"points": points}


class CopyModelRequest(Request):
    step = "copy_model"
    outputs = ("model",)

    settings: Decoding = Field(default=Decoding(), description="a run's `decode`")
    model: Path = Field(description="a model folder")
    tuned: Path | None = Field(
        default=None, description="from tune_decoding, in place of the settings"
    )


def _decoding(plan: Plan, name: str, seed: int) -> Decoding:
    """The run's `decode`. Of lists in it, the validation set's choice, once that is made."""
    tuning = Path(evaluation_paths.tuning(name, seed))
    if job := plan.makers.get(tuning):
        tuning = job.folder.folder / job.request.outputs[0]
    chosen = Decoding(**read_json(tuning)[0]["decode"]) if tuning.exists() else None
    is_offered = chosen in plan.registry.decodings.get(name, [])
    return chosen if chosen and is_offered else plan.registry.runs[name].decode


def _refuse_diverged(plan: Plan, name: str, place: Path) -> None:
    """A sweep keeps a point that diverged, and its settings may since have been given alone."""
    folder = plan.makers[place].folder
    diverged = folder.finished and read_note(folder.model / "provenance.json").get("diverged")
    if diverged and not plan.registry.runs[name].is_finetuning:
        raise UserError(
            f"runs.{name}: training diverged by step {diverged['step']}: {diverged['cause']}. "
            "Lower `lr` or set `clip`."
        )


def model(plan: Plan, name: str, seed: int) -> Path:
    """A run's model folder: trained, chosen from a sweep's, or another run's."""
    if (path := Path(paths.model(name, seed))) in plan.makers:
        return path
    run: Run = look_up(name, plan.registry.runs, "run", "target")
    names: dict[str, object] = {"run": name, "seed": seed}
    place = Place(path, "model", decoding=partial(_decoding, plan, name, seed))
    samples = Place(path.with_name(SAMPLES), SAMPLES, live=True)
    check_run(plan.experiment, name)
    if run.reuse:
        return plan.add(CopyModelRequest(model=model(plan, run.reuse, seed)), names, place, samples)
    if points := plan.registry.sweeps.get(name):
        for point in points:
            model(plan, point, seed)
        return plan.add(ChooseRequest(settings=points, seed=seed), names, place, samples)
    beside = {"training.log": LOG, BOARD: BOARD, CHECKPOINTS: CHECKPOINTS, TRIAL_FILE: TRIAL_FILE}
    others = (Place(path.with_name(x), stored, live=True) for x, stored in beside.items())
    request = _train(plan, name, seed)
    plan.add(request, names, place, samples, *others)
    if not request.in_sweep:
        _refuse_diverged(plan, name, path)
    return path
