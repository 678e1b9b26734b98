"""What a training job's trial measures, and how `minrisk doctor` asks for one."""

from dataclasses import dataclass

from minrisk.config.decoding import Decoding

# Names a JSON file that lists, for each run, the decodings to time. Training is then a trial.
TRIAL_VARIABLE = "MINRISK_TRIAL"
TRIAL_FILE = "trial.json"  # in the job's folder


@dataclass(frozen=True)
class Trial:
    hardware: str
    startup_seconds: float
    steps: int
    steps_per_epoch: float
    step_seconds: float
    step_operations: float
    checkpoint_seconds: float
    checkpoint_bytes: int
    search_seconds: dict[str, float]  # for one source token, by `decoding_key`
    peak_megabytes: dict[str, int]  # of one process: "host", and "gpu" if it had one


def decoding_key(decoding: Decoding) -> str:
    return decoding.model_dump_json(include={"beam", "mbr", "rerank", "precision"})
