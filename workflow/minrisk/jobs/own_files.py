"""The user's own files that some results rest on: text, glossaries and the code of rewards."""

from collections.abc import Iterator
from pathlib import Path

from minrisk.config.base import Settings
from minrisk.config.rewards import RewardSettings
from minrisk.jobs.ancestry import jobs_behind
from minrisk.jobs.plan import Plan
from minrisk.store.digests import file_digest
from minrisk.store.user_code import module_file


def _reward_files(meaning: object) -> Iterator[Path]:
    if isinstance(meaning, RewardSettings):
        modules = (x.name.partition(":")[0] for x in meaning.leaves() if x.is_users)
        yield from filter(None, map(module_file, modules))
    elif isinstance(meaning, Settings | dict):
        yield from _reward_files(list(dict(meaning).values()))
    elif isinstance(meaning, list | tuple):
        for part in meaning:
            yield from _reward_files(part)


def own_files(plan: Plan, results: list[Path]) -> dict[str, str]:
    """Each file's SHA-256, by its path from the working folder if it lies there."""
    files = set[Path]()
    for job in jobs_behind(plan.makers[result] for result in results):
        files.update(job.request.files(), _reward_files(job.request.meaning()))
    here = Path.cwd()
    own = {x.relative_to(here) if x.is_relative_to(here) else x for x in files - plan.makers.keys()}
    return {str(file): file_digest(file) for file in sorted(own)}
