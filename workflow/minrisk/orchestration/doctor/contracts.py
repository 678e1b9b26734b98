"""Checks the contract of each objective of the user's that a study trains with.

It uses a tiny model, as the real one may not be trained yet, and made-up text whose rewards vary.
"""

from collections.abc import Iterator
from functools import partial

from minrisk.config.models import TransformerSettings
from minrisk.config.objectives import UserObjectiveSettings
from minrisk.config.rewards import RewardSettings
from minrisk.errors import naming
from minrisk.jobs.plan import Job
from minrisk.orchestration.doctor.kinds import training_of

TINY = TransformerSettings(encoder_layers=1, decoder_layers=1, width=8, feed_forward=8, heads=2)
LENGTHS = (7, 3, 6, 2, 5, 4)  # out of order, as a chunk sorts its sentences


def _check(settings: UserObjectiveSettings, step: int) -> None:
    import torch  # a study without such an objective does not wait for it

    from minrisk.models import build_model
    from minrisk.objectives import build_objective
    from minrisk.objectives.contract import contract_fault
    from minrisk.objectives.made_up import IDS_ONLY, VOCABULARY, random_batch, shaken
    from minrisk.objectives.user_loss import broken, build_loss

    torch.manual_seed(0)
    model, batch = shaken(build_model(TINY, VOCABULARY, VOCABULARY)), random_batch(LENGTHS, step)
    reward = RewardSettings(name="gleu", scale=settings.reward.scale)
    alone = {"reward": reward, "dropout": False, "mle_weight": 0.0, "kl": 0.0}
    plain = settings.model_copy(update=alone | {"top_k": None, "epsilon": 0.0})
    build = partial(build_objective, plain, model=model, codec=IDS_ONLY)
    if fault := contract_fault(build, model, batch):
        raise broken(settings.loss, build_loss(settings), fault)


def check_contracts(jobs: list[Job]) -> Iterator[str]:
    """Yields a line for each objective that passes. One that does not is an error."""
    checked: list[UserObjectiveSettings] = []
    for job in (job for job in jobs if job.trains):
        run = training_of(job).settings
        if isinstance(run.objective, UserObjectiveSettings) and run.objective not in checked:
            with naming(f"runs.{job.names['run']}"):
                _check(run.objective, run.steps or 1)
            checked.append(run.objective)
            yield (
                f"objective {run.objective.loss} of {job.names['run']}: a finite loss, a gradient, "
                "and the same update however the batch is chunked"
            )
