"""A run's checkpoints: one file each, written atomically, the newest two kept."""

import json
import logging
from pathlib import Path
from typing import Any

from minrisk.config.base import Entry
from minrisk.config.flat import flattened
from minrisk.config.runs import Training
from minrisk.errors import UserError
from minrisk.storage import check_stamp, remove, stamp
from minrisk.tensors import Tensors, map_tensors, write_tensors

log = logging.getLogger(__name__)

KEPT = 2


class Checkpoints:
    """`origin` holds the settings, data hashes and seed. Only a run with the same may resume."""

    def __init__(self, folder: Path, origin: Entry) -> None:
        self.folder, self.origin = folder, origin

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("step-*.safetensors"), reverse=True)

    def save(self, step: int, tensors: Tensors, state: dict[str, Any]) -> None:
        header = json.dumps({**stamp("checkpoint"), "origin": self.origin, "state": state})
        write_tensors(self.folder / f"step-{step:09}.safetensors", tensors, {"minrisk": header})
        for old in [*self._files()[KEPT:], *self.folder.glob(".*")]:
            old.unlink()

    def latest(self) -> tuple[Tensors, dict[str, Any]] | None:
        """The newest checkpoint that is whole and belongs to this run."""
        files = self._files()
        for path in files:
            try:
                tensors, metadata = map_tensors(path)
            except UserError as error:
                if path == files[-1]:
                    raise UserError(
                        f"{error}. No earlier checkpoint is left. To start over, delete "
                        f"{self.folder} or force the rule."
                    ) from None
                log.warning("%s. Using the checkpoint before it.", error)
                path.replace(path.with_suffix(".damaged"))
                continue
            header = json.loads(metadata.get("minrisk", "{}"))
            check_stamp(header, "checkpoint", path)
            if changed := self._changes(header["origin"]):
                self._set_aside(changed)
                return None
            return tensors, header["state"]
        return None

    def _changes(self, origin: Entry) -> Entry:
        """In the store, a job's key decides. Elsewhere, all that the checkpoint recorded does."""
        if "key" in origin and origin["key"] == self.origin.get("key"):
            return {}
        # Settings that a later release added get their defaults here.
        settings = Training.model_validate(origin["settings"]).trained_settings()
        unrecorded = {"reward_code": self.origin.get("reward_code")}  # version 1 kept no hash of it
        then, now = flattened(unrecorded | origin | {"settings": settings}), flattened(self.origin)
        keys = sorted((then.keys() | now.keys()) - {"key"})
        return {key: now.get(key) for key in keys if then.get(key) != now.get(key)}

    def _set_aside(self, changed: Entry) -> None:
        aside = self.folder.with_name(f"{self.folder.name}.superseded")
        remove(aside)
        self.folder.replace(aside)
        log.warning(
            "Starting from step 0: the checkpoints were made under other settings or data, and "
            "are now in %s. Changed: %s",
            *(aside, json.dumps(changed)),
        )
