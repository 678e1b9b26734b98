"""Every run of a config: those written, the points of their grids, and added controls."""

from collections.abc import Mapping

from minrisk.config.base import Entry, look_up, overlay, parse
from minrisk.config.presets import Presets
from minrisk.config.runs import Run
from minrisk.errors import UserError
from minrisk.planning.controls import ControlKind, budget, control_identity, control_of
from minrisk.planning.inheritance import whole_run
from minrisk.planning.sweeps import grid


class Registry:
    """A swept run trains nothing itself. It has its first point's settings, and no identity."""

    def __init__(
        self, entries: dict[str, Entry], presets: Presets, datasets: Mapping[str, object]
    ) -> None:
        self.entries, self._presets, self._datasets = entries, presets, datasets
        self.runs: dict[str, Run] = {}
        self.identities: dict[str, Entry] = {}  # see Presets.identity
        self.sweeps: dict[str, dict[str, Entry]] = {}  # each point's values
        for name in entries:
            self._add(name, ())

    def points(self, run: str) -> list[str]:
        """The runs that are trained for it."""
        return list(self.sweeps.get(run, [run]))

    def trained(self, run: str) -> str:
        """The run whose folder holds its model."""
        return self.runs[run].reuse or run

    def budgets(self, run: str) -> set[str]:
        return {budget(self.runs[point]) for point in self.points(run)}

    def lineage(self, run: str) -> list[str]:
        """All that must be trained for the run, in order."""
        start = self.runs[run].init
        return [*(self.lineage(start) if start else ()), *self.points(self.trained(run))]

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
            self.runs[name] = self._reusing(entry, path, (*after, name))
            return self.runs[name]
        points, inherited = grid(name, entry), {}
        if entry.get("init") is not None:
            look_up(entry["init"], self.entries, "run", f"{path}.init")
            start = self._add(str(entry["init"]), (*after, name))
            if "model" in entry or entry.get("dataset", start.dataset) != start.dataset:
                raise UserError(
                    f"{path}: a run with `init` takes its dataset and model from that run. "
                    "Remove `dataset` and `model`."
                )
            inherited = {"dataset": start.dataset, "decode": start.decode.model_dump()}
        if not points:
            self._resolve(name, overlay(inherited, entry), path)
            return self.runs[name]
        for label, point in points.items():
            self._resolve(self._unused(label, path), overlay(inherited, point.entry), path)
        if len({(self.runs[x].select == "loss", self.runs[x].valid_beam) for x in points}) > 1:
            raise UserError(
                f"{path}: its presets validate differently. Set `select`, `valid_beam`."
            )
        self._sweep(name, {label: point.values for label, point in points.items()})
        return self.runs[name]

    def _reusing(self, entry: Entry, path: str, after: tuple[str, ...]) -> Run:
        """Another run's model, decoded in another way."""
        look_up(entry["reuse"], self.entries, "run", f"{path}.reuse")
        if others := entry.keys() - {"reuse", "decode", "paper"}:
            raise UserError(f"{path}.{min(others)}: with `reuse`, give only `decode` and `paper`.")
        origin = self._add(str(entry["reuse"]), after)
        changed = overlay(origin.model_dump(), entry, {"reuse": self.trained(str(entry["reuse"]))})
        return parse(Run, changed, path)

    def _sweep(self, name: str, points: dict[str, Entry]) -> None:
        self.sweeps[name], self.runs[name] = points, self.runs[next(iter(points))]

    def _resolve(self, name: str, entry: Entry, path: str) -> None:
        finetuning = entry.get("init") is not None
        self.runs[name] = run = self._presets.resolve(entry, path, finetuning=finetuning)
        if run.dataset is None:
            raise UserError(f"{path}: give a `dataset`, or `init` to fine-tune another run.")
        look_up(run.dataset, self._datasets, "dataset", f"{path}.dataset")
        self.identities[name] = self._presets.identity(entry, finetuning=finetuning)

    def add_control(self, run: str, kind: ControlKind) -> str:
        """A swept run's control is swept over the same budgets, so it gets as fair a chance."""
        name, settings = self._unused(f"{run}.{kind}", "`controls`"), self.runs[run]
        if run not in self.sweeps:
            self.runs[name] = control_of(settings, self.runs[str(settings.init)], kind)
            self.identities[name] = control_identity(self.identities[run], kind)
            return name
        distinct: dict[str, str] = {}
        for point in self.sweeps[run]:
            distinct.setdefault(budget(self.runs[point]), point)
        points = {}
        for point in distinct.values():
            values = self.sweeps[run][point].items()
            own = {key: value for key, value in values if not key.startswith("objective")}
            points[self.add_control(point, kind)] = own
        self._sweep(name, points)
        return name
