"""Every run of a config: those written, the points of their grids, and added controls."""

from functools import partial

from minrisk.config.base import Entry, look_up, overlay, parse
from minrisk.config.datasets import Dataset
from minrisk.config.decoding import Decoding
from minrisk.config.objectives import DistilSettings
from minrisk.config.presets import Presets
from minrisk.config.runs import Run
from minrisk.config.starts import new_languages
from minrisk.errors import UserError
from minrisk.planning.controls import (
    ControlKind,
    control_of,
    control_values,
    row_of,
)
from minrisk.planning.inheritance import whole_run
from minrisk.planning.references import (
    check_choice,
    check_references,
    default_selection,
    with_given_pairs,
)
from minrisk.planning.sweeps import decoding_grid, grid, lists_in
from minrisk.planning.teachers import resolved_distillation
from minrisk.planning.vocabularies import check_start, situation


class Registry:
    """A swept run trains nothing itself. It has its first point's settings."""

    def __init__(
        self,
        entries: dict[str, Entry],
        presets: Presets,
        datasets: dict[str, Dataset],
        primaries: dict[str, str],
    ) -> None:
        """`primaries` holds the metric that judges each run of a study."""
        self.entries, self._presets, self._datasets = entries, presets, datasets
        self._primaries = primaries
        self.runs: dict[str, Run] = {}
        self.sweeps: dict[str, dict[str, Entry]] = {}  # each point's values
        self.decodings: dict[str, list[Decoding]] = {}  # for a run with lists in its `decode`
        self.ensembles: dict[str, list[int]] = {}  # each one's seeds
        self._written_decode: dict[str, Entry] = {}  # whole, with its lists
        for name in entries:
            self._add(name, ())

    def root(self, run: str) -> Run:
        """The run that its line of `init` goes back to."""
        start = self.runs[run].init
        return self.root(start) if start else self.runs[run]

    def has_references(self, run: str, split: str = "train") -> bool:
        return self._datasets[str(self.runs[run].dataset)].has_references(split)

    def points(self, run: str) -> list[str]:
        """The runs that are trained for it."""
        return list(self.sweeps.get(run, [run]))

    def trained(self, run: str) -> str:
        """The run whose folder holds its model."""
        return self.runs[run].reuse or run

    def only_seed(self, run: str) -> int | None:
        """The seed of a run that is one model, whatever a study's `seeds`."""
        settings = self.runs[self.trained(run)]
        if settings.steps == 0:
            return self.only_seed(settings.init) if settings.init else 1
        return settings.seed

    def teacher_seed(self, teacher: str) -> int:
        """All of a student's seeds learn from this one model, since a teacher is costly."""
        return 1 if (seed := self.only_seed(teacher)) is None else seed

    def lineage(self, run: str) -> list[str]:
        """All that must be trained for the run, in order."""
        settings = self.runs[run]
        matched = settings.match_compute if run in self.entries else None
        teachers = (self.runs[point].teacher for point in self.points(self.trained(run)))
        firsts = filter(None, (settings.init, matched, *dict.fromkeys(teachers)))
        earlier = [x for first in firsts for x in self.lineage(first)]
        return [*earlier, *self.points(self.trained(run))]

    def _unused(self, name: str, maker: str) -> str:
        if name in self.entries:
            raise UserError(f"runs.{name}: {maker} makes a run of this name. Rename yours.")
        return name

    def _add(self, name: str, after: tuple[str, ...]) -> Run:
        if name in self.runs:
            return self.runs[name]
        path = f"runs.{name}"
        if name in after:
            raise UserError(f"{path}.init: these go round in a circle: {list(after)}.")
        entry = whole_run(self.entries, name)
        if entry.get("reuse") is not None:
            return self._reusing(name, entry, (*after, name))
        points, inherited = grid(name, entry), {}
        for key in ("init", "match_compute"):
            if entry.get(key) is not None:
                look_up(entry[key], self.entries, "run", f"{path}.{key}")
                self._add(str(entry[key]), (*after, name))
        if entry.get("init") is not None:
            inherited = self._inherited(str(entry["init"]), entry, path)
        if not points:
            self._resolve(name, overlay(inherited, entry), (*after, name))
            return self.runs[name]
        for label, point in points.items():
            self._resolve(
                self._unused(label, path), overlay(inherited, point.entry), (*after, name)
            )
        if len({(self.runs[x].select == "loss", self.runs[x].valid_beam) for x in points}) > 1:
            raise UserError(
                f"{path}: its presets validate differently. Set `select`, `valid_beam`."
            )
        check_choice(
            path, [self.runs[x] for x in points], self.has_references(next(iter(points)), "valid")
        )
        self._sweep(name, {label: point.values for label, point in points.items()})
        return self.runs[name]

    def _inherited(self, origin: str, entry: Entry, path: str) -> Entry:
        """What a run takes from its start, unless it gives its own."""
        start = self.runs[origin]
        dataset = entry.get("dataset", start.dataset)
        own = look_up(dataset, self._datasets, "dataset", f"{path}.dataset")
        same_languages = own.languages == self._datasets[str(start.dataset)].languages
        prompt = start.model_dump(include={"prompt"}) if same_languages else {}
        for side, asked in new_languages(start.prompt).items() if prompt else ():
            moves = dataset != start.dataset  # and its pieces must stay the same
            prompt["prompt"][side]["text"] = asked.text or (start.dataset if moves else None)
        return {"dataset": start.dataset, "decode": self._written_decode[origin], **prompt}

    def _reusing(self, name: str, entry: Entry, after: tuple[str, ...]) -> Run:
        """Another run's model, decoded in another way."""
        path = f"runs.{name}"
        look_up(entry["reuse"], self.entries, "run", f"{path}.reuse")
        if others := entry.keys() - {"reuse", "decode", "paper"}:
            raise UserError(f"{path}.{min(others)}: with `reuse`, give only `decode` and `paper`.")
        settings = self._add(origin := str(entry["reuse"]), after).model_dump()
        inherited = {"decode": self._written_decode[origin]}
        changed = overlay(settings, inherited, entry, {"reuse": self.trained(origin)})
        searches = decoding_grid(name, changed["decode"])
        runs = [parse(Run, changed | {"decode": search}, path) for search in searches]
        run = self._store(name, runs, changed["decode"])
        check_references(path, run, self._datasets[str(run.dataset)], name in self.decodings)
        return run

    def _store(self, name: str, runs: list[Run], written_decode: Entry) -> Run:
        """`runs` differ in their decoding alone. The first stands for them all."""
        self.runs[name] = runs[0]
        self._written_decode[name] = overlay(runs[0].decode.model_dump(), lists_in(written_decode))
        distinct = {run.decode.model_dump_json(): run.decode for run in runs}
        if len(distinct) > 1:
            self.decodings[name] = list(distinct.values())
        return runs[0]

    def _derive(self, name: str, settings: Run, origin: str) -> None:
        """Add a run that tries the same decodings as `origin`."""
        self.runs[name], self._written_decode[name] = settings, self._written_decode[origin]
        if origin in self.decodings:
            self.decodings[name] = self.decodings[origin]

    def _sweep(self, name: str, points: dict[str, Entry]) -> None:
        self.sweeps[name], first = points, next(iter(points))
        self._derive(name, self.runs[first], first)

    def _resolve(self, name: str, entry: Entry, after: tuple[str, ...]) -> None:
        """`after` holds the runs that wait for this one, and last its own name as written."""
        written_as = after[-1]
        path, init = f"runs.{written_as}", entry.get("init")
        pretrained, moves = entry.get("pretrained"), True
        if init is not None:
            pretrained = self.root(str(init)).pretrained
            moves = str(entry["dataset"]) != self.runs[str(init)].dataset
        finetuning, case = init is not None or pretrained is not None, situation(pretrained, moves)
        decode = entry.get("decode", {})
        entries = [entry | {"decode": search} for search in decoding_grid(written_as, decode)]
        primary = self._primaries.get(written_as, "bleu")
        resolve = partial(
            self._presets.resolve, finetuning=finetuning, situation=case, primary=primary
        )
        run = resolve(entries[0], path)
        if run.dataset is None:
            remedy = "" if pretrained else ", or `init` to fine-tune another run"
            raise UserError(f"{path}: give a `dataset`{remedy}.")
        dataset = look_up(run.dataset, self._datasets, "dataset", f"{path}.dataset")
        entries = [with_given_pairs(run, each, dataset) for each in entries]
        selection = default_selection(resolve(entries[0], path), dataset)
        entries = [selection | each for each in entries]
        runs = [resolve(each, path) for each in entries]
        if run.objective.kind == "distil":
            taught = {"objective": self._distillation(run, f"{path}.objective", after)}
            runs = [each.model_copy(update=taught) for each in runs]
        run = self._store(name, runs, decode)
        check_start(path, run, self.root(name), self._datasets)
        check_references(path, run, dataset, name in self.decodings)

    def _distillation(self, run: Run, path: str, after: tuple[str, ...]) -> DistilSettings:
        if (name := run.teacher) is None:
            raise UserError(f"{path}: `distil` needs a `teacher`, the name of a run.")
        look_up(name, self.entries, "run", f"{path}.teacher")
        if name in after:
            raise UserError(f"{path}.teacher: these go round in a circle: {list(after)}.")
        teacher, root = self._add(name, after), self.root(run.init) if run.init else run
        return resolved_distillation(path, run, root, teacher, self.root(name), self._datasets)

    def _controls(self, run: str, kind: ControlKind) -> dict[str, Run]:
        """The distinct jobs that a run's control is made of, by the points that they follow."""
        init = self.runs[run].init
        start, has_references = self.runs[init] if init else None, self.has_references(run)
        distinct: dict[str, tuple[str, Run]] = {}
        for point in self.points(run):
            control = control_of(point, self.runs[point], start, kind, has_references)
            distinct.setdefault(row_of(control), (point, control))
        return dict(distinct.values())

    def is_control(self, other: str, run: str, kind: ControlKind) -> bool:
        """Whether `other` is made of the very jobs that the run's control would be."""
        jobs = {row_of(self.runs[point]) for point in self.points(other)}
        alike = jobs == set(map(row_of, self._controls(run, kind).values()))
        return alike and self.decodings.get(other) == self.decodings.get(run)

    def add_control(self, run: str, kind: ControlKind) -> str:
        """A swept run's control is swept over the same budgets, so it gets as fair a chance."""
        controls = self._controls(run, kind)
        for point, control in controls.items():
            self._derive(self._unused(f"{point}.{kind}", "`controls`"), control, point)
        if run in self.sweeps:
            points = {f"{x}.{kind}": control_values(self.sweeps[run][x], kind) for x in controls}
            self._sweep(self._unused(f"{run}.{kind}", "`controls`"), points)
        return f"{run}.{kind}"

    def add_search(self, name: str, settings: Run, searches: list[Decoding]) -> str:
        """A row that reuses a model. Of several searches, the validation set chooses one."""
        runs = [settings.model_copy(update={"decode": x, "paper": None}) for x in searches]
        self._store(self._unused(name, "`controls`"), runs, {})
        return name

    def add_ensemble(self, run: str, seeds: list[int]) -> str:
        """Named by its seeds, so that studies with other seeds do not share its translations."""
        name = self._unused("-".join([f"{run}.ensemble", *map(str, seeds)]), "`ensembles`")
        settings = self.runs[run].model_copy(update={"reuse": self.trained(run), "paper": None})
        self._derive(name, settings, run)
        self.ensembles[name] = seeds
        return name
