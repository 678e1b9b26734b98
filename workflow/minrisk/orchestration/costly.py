"""Stops a study that would take weeks from starting on a machine without a GPU."""

from minrisk.cards import ask_cards
from minrisk.errors import UserError
from minrisk.orchestration.tasks import Task
from minrisk.planning.experiment import Experiment


def refuse_weeks_on_a_cpu(experiment: Experiment, tasks: list[Task]) -> None:
    training = {x.job.names["run"] for x in tasks if x.job.trains and x.local and not x.is_over}
    for name in (task.job.names["study"] for task in tasks if task.job.rule == "table"):
        study = experiment.config.studies[name]
        too_large = study.cost and training & set(study.runs)
        if too_large and not experiment.config.allow_cpu and not ask_cards("name"):
            raise UserError(
                f"the study '{name}' is too large for a machine without a GPU. {study.cost}\n"
                "Here, try `demo` (minutes) or `thesis-small` (about an hour). On a cluster, "
                "add `--profile slurm`. To go on regardless, add `--config allow_cpu=true`."
            )
