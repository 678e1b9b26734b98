"""What surrounds the jobs of one run: the store is made ready, and results are published."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.jobs import takeover
from minrisk.jobs.ancestry import jobs_behind
from minrisk.jobs.plan import Job, Plan
from minrisk.jobs.targets import plan_next_looks
from minrisk.orchestration.claims import claim, live_claims, turn
from minrisk.orchestration.tasks import Task
from minrisk.storage import PARTIAL, remove, write_json
from minrisk.store.digests import save_digests
from minrisk.store.folders import job_folders
from minrisk.store.publishing import Publisher

SECONDS_BETWEEN_LOOKS = 0.25
BEGUN = paths.STORE / "begun"  # a note for each target, for `minrisk status` and `minrisk clean`


def take_over_results(plan: Plan) -> None:
    """Fill the folders of the jobs whose results are from before the store."""
    takeover.keep_earlier_results()
    for job in plan.jobs.values():
        if job.inherits and not job.folder.finished:
            job.write_request()
            job.folder.start(job.request.key())
            takeover.take_over(job.inherits, job.request, job.folder)
            job.folder.finish(job.request.output_names)


def _remove_leftovers(plan: Plan) -> None:
    """What killed jobs and runs left half-written."""
    own = {str(job.folder.folder) for job in plan.jobs.values()}
    others = {folder for other in live_claims() for folder in other["to_do"]} - own
    for folder in job_folders():
        if str(folder.folder) not in others and not folder.is_claimed():
            if folder.finished:
                folder.discard_checkpoints()
            folder.remove_partial_files()
    for name in paths.PUBLISHED:
        for scratch in sorted(Path(paths.RESULTS, name).rglob(f".*{PARTIAL}")):
            remove(scratch)


def training_rows(plan: Plan, wanted: list[Job]) -> list[tuple[str, ...]]:
    """The run, seed, job folder and published path of each model behind these jobs."""
    needed = set(jobs_behind(wanted))
    rows: list[tuple[str, ...]] = []
    for place, job in plan.makers.items():
        if job in needed and place.name == "model":
            run, seed = place.parts[-3], place.parts[-2].removeprefix("seed-")
            if reused := plan.registry.runs[run].reuse:
                run, job = f"{run} (reuses {reused})", job.needs[0]
            if job.trains or reused:
                folder = job.folder.folder
                if job.inherits and not job.folder.finished:
                    folder = job.inherits.parent
                rows.append((run, seed, str(folder), str(job.output if reused else place)))
    return rows


class Session:
    def __init__(self, plan: Plan, layers: Entry) -> None:
        """It claims the plan, and publishes what is finished. `layers` says what the config was."""
        self.plan, self.tasks, self._layers = plan, list[Task](), layers
        self._claim, self._displaced = claim(plan), dict[Path, Path]()
        self._closing, self._watcher = Event(), Thread(target=self._watch, daemon=True)
        self._looking = Lock()
        with turn():
            take_over_results(plan)
            _remove_leftovers(plan)
        self._publish(list(plan.jobs.values()))
        self._note_targets()

    @property
    def warnings(self) -> list[str]:
        moved = self._displaced.items()
        return [f"{old} was not as minrisk wrote it, and has moved to {new}" for old, new in moved]

    def _note_targets(self) -> None:
        for target, jobs in self.plan.targets.items():
            if "/" not in target and paths.STORE.exists():
                rows = training_rows(self.plan, jobs)
                write_json(BEGUN / f"{target}.json", self._layers | {"rows": rows})

    def begin(self, tasks: list[Task], watch: bool = True) -> None:
        """Write these jobs' requests. If it is to `watch`, each is published as it finishes."""
        self.tasks = tasks
        self._make_ready(tasks)
        if watch:
            self._watcher.start()

    def add_seeds(self, task_for: Callable[[Job], Task]) -> list[Job]:
        """Plan and make ready what the tables that have finished ask for. Returns those jobs."""
        with self._looking, turn():
            self._look()
            if added := plan_next_looks(self.plan):
                self._claim.release()
                self._claim = claim(self.plan)
                take_over_results(self.plan)
                self._publish(added)
                self._make_ready(tasks := [task_for(job) for job in added if not job.finished])
                self.tasks += tasks
        return added

    def _make_ready(self, tasks: list[Task]) -> None:
        for job in (task.job for task in tasks):
            job.write_request()
            if job.folder.phase() == "failed" or job.folder.status().get("state") == "queued":
                job.folder.update({"state": "waiting", "cause": None})
        self._note_targets()
        save_digests()

    def _publish(self, jobs: list[Job]) -> None:
        publisher = Publisher(self._displaced)
        with turn():
            for job in (job for job in jobs if job.folder.finished):
                for place in job.places.values():
                    if publisher.publish(job.folder, place) and place.decoding:
                        makers = self.plan.makers.items()
                        current = (path for path, maker in makers if maker.folder.finished)
                        publisher.withdraw_beside(place.path, current)

    def _look(self) -> None:
        for task in self.tasks:
            job = task.job
            if task.is_over or not all(need.folder.finished for need in job.needs):
                continue
            task.look()
            if task.is_over:
                self._publish([job])
            elif task.state in ("running", "failed"):
                for place in (place for place in job.places.values() if place.live):
                    Publisher(self._displaced).show_live(job.folder, place)

    def _watch(self) -> None:
        while not self._closing.is_set():
            with self._looking, suppress(OSError):  # `close` tries again, and reports it
                self._look()
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def close(self) -> None:
        self._closing.set()
        try:
            if self._watcher.is_alive():
                self._watcher.join()
            if self.tasks:
                self._look()
                self._publish(list(self.plan.jobs.values()))
            save_digests()
        finally:
            self._claim.release()
