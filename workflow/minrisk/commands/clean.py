"""`minrisk clean`: lists the results that no study needs, and with --yes deletes them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from tabulate import tabulate

from minrisk.config import paths
from minrisk.errors import UserError, naming
from minrisk.jobs.plan import Plan
from minrisk.jobs.tables import plan_every_seed
from minrisk.jobs.takeover import RECORDS
from minrisk.jobs.targets import plan_target, plan_targets
from minrisk.orchestration.claims import live_claims, refuse, turn
from minrisk.orchestration.session import BEGUN, take_over_results
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config
from minrisk.storage import files_in, read_note, remove
from minrisk.store.folders import REQUEST, job_folders
from minrisk.store.publishing import DISPLACED, EARLIER, Publisher


def _plan_study(plan: Plan, study: str) -> None:
    """A study whose files have never been here needs only the models that it shares."""
    try:
        plan_target(plan, study)
        plan_every_seed(plan, study)
    except UserError:
        if Path(paths.study_folder(study)).exists():
            raise
        design = plan.experiment.designs[study]
        for run, seed in product(design.runs, design.seeds):
            if Path(paths.run_folder(run, seed)).exists():
                plan_target(plan, paths.model(run, seed))


def _refuse_unknown_earlier_studies(plan: Plan) -> None:
    """minrisk 0.1.0 noted which studies it ran, but not with which config."""
    known = {*plan.experiment.config.studies, *(note.stem for note in BEGUN.glob("*.json"))}
    for note in Path().glob(f"{paths.study_folder('*')}/runs.json"):
        if note.parent.name not in known:
            raise UserError(
                f"minrisk 0.1.0 ran the study {note.parent.name} here, and the config lacks it. "
                f"Name its file with --configfile, or give it up by deleting {note.parent}."
            )


def _plans(configfiles: list[Path]) -> Iterator[Plan]:
    """Of every study of the config, and of each target that was begun with another config."""
    plan = plan_targets(load_experiment(layered_config(configfiles)))
    for study in plan.experiment.config.studies:
        with naming(f"cannot tell what the study {study} needs"):
            _plan_study(plan, study)
    yield plan
    _refuse_unknown_earlier_studies(plan)
    for note in sorted(BEGUN.glob("*.json")):
        begun = read_note(note)
        files = list(map(Path, begun["configfiles"]))
        with naming(f"cannot tell what {note.stem} needs (to give it up, delete {note})"):
            if missing := [file for file in files if not file.exists()]:
                raise UserError(f"it was run with {missing[0]}, which is gone.")
            experiment = load_experiment(layered_config(files, begun["config"]))
            if note.stem in experiment.config.studies or note.stem in experiment.runs:
                plan = plan_targets(experiment, [note.stem])
                if note.stem in experiment.config.studies:
                    plan_every_seed(plan, note.stem)
                yield plan


def _unneeded_in_store(plans: list[Plan]) -> dict[Path, str]:
    """Each with what it holds. Until a job is finished, any take of it may serve."""
    jobs = [job for plan in plans for job in plan.jobs.values()]
    needed = {job.folder.folder for job in jobs}
    unfinished = {job.folder.fingerprint for job in jobs if not job.finished}
    found = {}
    for folder in job_folders():
        if folder.folder not in needed and folder.fingerprint not in unfinished:
            label = read_note(folder.folder / REQUEST).get("label", folder.rule)
            found[folder.folder] = label + ("" if folder.finished else ", unfinished")
    # A study that has begun may yet resume from a checkpoint there.
    resumable = (x for plan in plans for x in plan.makers if not plan.makers[x].finished)
    if EARLIER.exists() and not any(_was_begun(place) for place in resumable):
        found[EARLIER] = "the results of minrisk 0.1.0; those that are needed stay"
    return found | ({DISPLACED: "files that stood in a result's way"} if DISPLACED.exists() else {})


def _was_begun(place: Path) -> bool:
    return place.name == "model" and (EARLIER / place.relative_to(paths.RESULTS)).parent.exists()


def _unneeded_published(plans: list[Plan]) -> dict[Path, str]:
    """Those of runs, datasets and studies that no study has any more, and the like."""
    places = {place for plan in plans for place in plan.makers}
    above, publisher = {x for place in places for x in place.parents}, Publisher()

    def unneeded(folder: Path) -> Iterator[Path]:
        for entry in sorted(set(folder.glob("[!.]*")) - places):
            if entry in above:
                yield from unneeded(entry)
            elif not entry.name.endswith(".sha256.json") and any(
                map(publisher.is_stored, files_in(entry))
            ):
                yield entry

    return {x: "published" for name in paths.PUBLISHED for x in unneeded(Path(paths.RESULTS, name))}


def _megabytes(path: Path, counted: set[int]) -> float:
    """A file with several names counts once."""
    sizes = {stat.st_ino: stat.st_size for stat in map(Path.lstat, files_in(path))}
    new = sum(size for inode, size in sizes.items() if inode not in counted)
    counted.update(sizes)
    return new / 2**20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="delete them")
    parser.add_argument("--configfile", type=Path, nargs="+", default=[], action="extend")


def _delete(plans: list[Plan], published: list[Path], stored: list[Path]) -> None:
    with turn():
        for other in live_claims():
            refuse(other, "so nothing is deleted")
        if busy := [x.folder for x in job_folders() if x.folder in stored and x.is_claimed()]:
            raise UserError(f"a job is still running in {busy[0]}, so nothing is deleted.")
        for plan in plans:
            take_over_results(plan)
        publisher = Publisher()
        for path in published:
            publisher.withdraw(path)  # a user's own files stay
        for path in stored:
            remove(path)


def main(arguments: Namespace) -> None:
    if not paths.STORE.exists():
        is_earlier = Path(paths.RESULTS, RECORDS).exists()
        return print(
            "Run a study first, which makes the store." if is_earlier else "Nothing to delete."
        )
    plans = list(_plans(arguments.configfile))
    stored, published = _unneeded_in_store(plans), _unneeded_published(plans)
    if not stored | published:
        return print("Nothing to delete: a study needs every result.")
    kept = (x for plan in plans for job in plan.jobs.values() for x in files_in(job.folder.folder))
    counted = {file.stat().st_ino for file in kept}
    rows = [(x, what, _megabytes(x, counted)) for x, what in (stored | published).items()]
    print(tabulate(rows, ("path", "holds", "MB"), floatfmt=",.1f"))
    total = f"{sum(row[2] for row in rows):,.1f} MB"
    if arguments.yes:
        _delete(plans, list(published), list(stored))
    print(
        f"\nDeleted {total}."
        if arguments.yes
        else f"\n{total}. To delete them: minrisk clean --yes"
    )
