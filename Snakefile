"""From raw parallel text to a results table. Every study in the config is a target."""

from minrisk.config import paths
from minrisk.orchestration.hooks import Hooks
from minrisk.orchestration.identities import Identities
from minrisk.orchestration.inputs import Inputs
from minrisk.orchestration.jobs import Jobs
from minrisk.orchestration.plan import plan_of

plan = plan_of(workflow)
inputs, jobs, identities = Inputs(plan), Jobs(plan), Identities(plan)
hooks = Hooks(plan, workflow)


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"


rule all:
    default_target: True
    input:
        rules.thesis.input,


onstart:
    hooks.start()


onsuccess:
    hooks.succeed()
