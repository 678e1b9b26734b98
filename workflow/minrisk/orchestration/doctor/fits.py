"""Which cards a study's pretrained models fit, from their config.json alone."""

from tabulate import tabulate

from minrisk.cards import ask_cards
from minrisk.jobs.needs import need_of, size_of
from minrisk.jobs.training import TrainRequest
from minrisk.orchestration.doctor.findings import memory_limit
from minrisk.orchestration.tasks import Task
from minrisk.planning.sizes import CARDS, GIGABYTE, Need, gigabytes, memory_advice

HEADINGS = ("job", "weights", "each card", "fits a card of", "host")


def _local_card_bytes() -> int | None:
    sizes = (card[0] for card in ask_cards("memory.total"))
    return min((int(x) * 2**20 for x in sizes if x.isdecimal()), default=None)


def _name(task: Task) -> str:
    return f"{'train' if task.job.trains else 'decode'} {task.job.names.get('run', task.job.label)}"


class Fits:
    def __init__(self, tasks: list[Task]) -> None:
        self.needs: dict[str, tuple[Task, Need]] = {}  # the largest of each name
        for task in (task for task in tasks if not task.is_over):
            known = self.needs.get(_name(task))
            need = need_of(task.job, may_download=True)
            if need and (not known or need.card > known[1].card):
                self.needs[_name(task)] = task, need

    def table(self) -> str:
        rows = []
        for name, (task, need) in self.needs.items():
            size = size_of(task.job, may_download=True)
            assert size is not None
            smallest = next((f"{x} GB" for x in CARDS if need.card <= x * GIGABYTE), "none")
            sizes = gigabytes(need.card), smallest, gigabytes(need.of_node(has_gpu=True))
            rows.append([name, f"{size.weights / 1e9:,.2f} billion", *sizes])
        return f"Computed from config.json:\n{tabulate(rows, HEADINGS, disable_numparse=True)}"

    def problems(self) -> list[str]:
        """Only where the weights alone do not fit. The trials measure the rest."""
        found, local_card = [], _local_card_bytes()
        for name, (task, need) in self.needs.items():
            run = task.job.request.settings if isinstance(task.job.request, TrainRequest) else None
            card, host = local_card if task.local else None, memory_limit(task)
            if card and need.fixed > card:
                room = f"this machine's GPU has {gigabytes(card)}"
            elif task.local and not card and host and need.fixed * need.cards > host * 2**20:
                room = f"this machine has {gigabytes(host * 2**20)} for it, and no GPU"
            else:
                continue
            held = f"its weights take {gigabytes(need.fixed)} in each process"
            found.append(f"{name} would not fit: {held}, and {room}. {memory_advice(run)}")
        return found
