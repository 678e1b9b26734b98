"""Notices when training ruins a model, or cannot teach it anything."""

import math

from minrisk.training.validation import MetricRow

# Multiples of the loss of guessing, or of the start's loss if that is higher.
USELESS_LOSS, HOPELESS_LOSS = 2, 10


def divergence(loss: float, vocabulary_size: int, start_loss: float, is_last: bool) -> str | None:
    """Why a validation loss means divergence. Before the end, a run may recover from a spike."""
    guessing = math.log(vocabulary_size)
    if loss <= (USELESS_LOSS if is_last else HOPELESS_LOSS) * max(guessing, start_loss):
        return None
    return f"the validation loss is {loss:.3g}, where guessing would give {guessing:.1f}"


def reward_never_varied(train: list[MetricRow]) -> bool:
    rewarded = [point for point in train if "reward_spread" in point]
    alike = len({round(point["reward"], 9) for point in rewarded}) == 1
    return alike and not any(point["reward_spread"] for point in rewarded)


def collapse_signs(train: list[MetricRow], valid: list[MetricRow]) -> list[str]:
    """The latest validation against the start's, and the latest samples against the first."""
    start, now, signs = valid[0], valid[-1], []
    if "bleu" in start:
        if start["bleu"] >= 2 and now["bleu"] < start["bleu"] / 2:
            signs.append(f"validation BLEU fell from {start['bleu']:.1f} to {now['bleu']:.1f}")
        before, after = start["length_ratio"], now["length_ratio"]
        if after < min(before, 1) * 0.6 or after > max(before, 1) * 1.5:
            signs.append(f"the length ratio went from {before:.2f} to {after:.2f}")
    elif "loss" in start and now["loss"] > 2 * start["loss"]:
        signs.append(f"validation loss rose from {start['loss']:.2f} to {now['loss']:.2f}")
    distinct = [point["distinct"] for point in train if "distinct" in point]
    if distinct and distinct[0] >= 2 and distinct[-1] < 1.1:
        signs.append(f"distinct samples fell from {distinct[0]:.1f} to {distinct[-1]:.1f}")
    return signs
