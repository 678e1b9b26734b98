"""From raw parallel text to a results table. Every study and run of the config is a target.

workflow/minrisk/jobs/ plans which jobs there are, and the rules say how each kind is run.
"""

import re

from minrisk.config import paths
from minrisk.orchestration.pipeline import Pipeline, done, step

pipeline = Pipeline(workflow, checkpoints)
memory, minutes = pipeline.memory, pipeline.minutes


def inputs(wildcards):
    """The stamps of the jobs that a job needs. Their times mean nothing."""
    return ancient(pipeline.inputs(wildcards))


wildcard_constraints:
    job=r"[0-9a-f.]+",
    name="[^/]+",


rule all:
    """The studies of your own config, or else `thesis`."""
    default_target: True
    input:
        [pipeline.target(name) for name in pipeline.default_targets],


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"


for target in pipeline.studies + pipeline.runs:

    rule:
        name:
            target
        input:
            pipeline.target(target),


rule _path:
    """Any published path, as a target. It is no output, since Snakemake would delete that."""
    input:
        pipeline.published,
    log:
        "{path}",
    wildcard_constraints:
        path=f"(?!{re.escape(str(paths.STORE))}/).+",


onstart:
    pipeline.start()


onsuccess:
    pipeline.end()


onerror:
    pipeline.end()
