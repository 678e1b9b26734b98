"""Where the outputs between a model and its study's table go."""

from minrisk.config.paths import run_folder, study_folder

EVIDENCE = "statistics.json.xz"  # in a study's folder


def tuning(run: str, seed: int | str) -> str:
    """The decodings that a model tried on the validation set, the best first."""
    return f"{run_folder(run, seed)}/decoding.json"


def translations(run: str, seed: int | str, test: str) -> str:
    return f"{run_folder(run, seed)}/{test}.txt"


def styles(run: str, seed: int | str, test: str) -> str:
    """How a model's styles differ."""
    return f"{run_folder(run, seed)}/{test}.styles.json"


def outside(study: str, system: str, test_set: str) -> str:
    """Another system's translations, checked and in the form of the references."""
    return f"{study_folder(study)}/outside/{system}/{test_set}.txt"


def statistics(study: str, system: str, seed: int | str, test: str) -> str:
    """Each sentence's statistics under the study's slower metrics."""
    return f"{study_folder(study)}/metrics/{system}/seed-{seed}/{test}.json"
