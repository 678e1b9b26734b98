"""A finished study's files, written directly, so that its report needs no training."""

import random
from pathlib import Path

import yaml

from minrisk.config import evaluation_paths, paths
from minrisk.config.base import overlay, parse
from minrisk.jobs.tables import table_settings
from minrisk.planning.experiment import load_experiment
from minrisk.report.request import TableRequest
from minrisk.storage import write_json, write_lines
from studies import CONFIG

MARKUP = "=1 <script>document.title='ran'</script>"
WORDS = [f"word{number}" for number in range(300)]
REFERENCES = [" ".join(random.Random(n).choices(WORDS, k=6 + n % 10)) for n in range(120)]
SOURCES = [f"Satz Nr. {n + 1}, {MARKUP}" for n in range(len(REFERENCES))]


def translations(slips, seed):
    """The references, with this share of their words wrong. The seed decides which."""
    generator = random.Random(seed)
    return [
        " ".join(x if generator.random() > slips else x[::-1] for x in reference.split())
        for reference in REFERENCES
    ]


def _write_data(split):
    binary, counts = Path(paths.binary("toy", split)), {"tokens": 1120, "unknown": 15}
    sources = [f"{split} {line}" for line in range(len(SOURCES))]
    write_lines(Path(paths.tokenized("toy", split), "source.txt"), sources)
    write_lines(binary / "raw-source.txt", SOURCES)
    write_lines(binary / "reference.txt", REFERENCES)
    manifest = {"pairs": len(SOURCES), "dropped": {}, "source": counts, "target": counts}
    write_json(binary / "binary.json", manifest)


def _write_model(run, name, seed, changes):
    key = "loss" if run.select == "loss" else "bleu"
    valid = [{"step": n, key: 30.0 + n % 7, "operations": 1e9 * n} for n in (0, 5, 10)]
    provenance = {
        **{
            "settings": run.trained_settings(),
            "steps": 10,
            "best": valid[1],
            "training_seconds": 5,
        },
        **{"peak_megabytes": {}, "parameters": 9, "hardware": "none", "precision": "float32"},
    }
    model = Path(paths.run_folder(name, seed), "model")
    write_json(model / "provenance.json", overlay(provenance, changes))
    write_json(model / "curves.json", {"train": [{"step": 1, "loss": 2.0}], "valid": valid})


def write_study(changes, slips, provenance=None):
    """Into the working folder. `slips` gives each system's share of wrong words, 0.3 unless it is
    named, and `provenance` what to lay over that of a run and seed. Returns the table's request."""
    experiment = load_experiment(overlay(CONFIG, {"beams": []}, yaml.safe_load(changes)))
    request = table_settings(experiment, "toy")
    write_json(
        Path(paths.subwords("toy"), "codec.json"), {"text": {"source": "de", "target": "en"}}
    )
    for split in request["splits"]:
        _write_data(split["split"])
    for row in parse(TableRequest, request, "").rows:
        path = evaluation_paths.translations(row.run, row.seed, row.test)
        if row.outside:
            path = evaluation_paths.outside("toy", row.run, row.label)
        else:
            own = (provenance or {}).get((row.run, row.seed), {})
            _write_model(experiment.runs[row.run], row.run, row.seed, own)
        write_lines(Path(path), translations(slips.get(row.run, 0.3), row.seed))
    return request
