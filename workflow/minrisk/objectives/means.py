"""What objectives log."""

from torch import Tensor


class RunningMeans:
    """Sums stay on their device until they are read."""

    def __init__(self) -> None:
        self.sums: dict[str, tuple[Tensor | float, float]] = {}

    def add(self, name: str, total: Tensor | float, count: float) -> None:
        old_total, old_count = self.sums.get(name, (0.0, 0.0))
        self.sums[name] = (old_total + total, old_count + count)

    def means(self) -> dict[str, float]:
        return {name: float(total) / count for name, (total, count) in self.sums.items()}
