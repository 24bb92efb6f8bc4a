"""What figures and tables call the methods, tasks and metrics, and in which order they come."""

from collections.abc import Iterable, Sequence

from deepcurio.analysis.entry import Entry
from deepcurio.errors import suggest

METRICS = {
    "train/return": "Training return",
    "train/reward": "Reward per step",
    "train/length": "Episode length",
    "eval/return": "Evaluation return",
    "env/coverage": "Share of cells seen",
    "env/at_tv": "Share of time at the TV",
    "env/in_changing_room": "Share of time in the changing room",
    "env/is_success": "Success rate",
    "normalised score": "Normalised score",
}


def parts(name: str) -> list[str]:
    """A grid names a method or a task by parts, as in `RND, curiosity.weight=0.1`."""
    return name.split(", ")


def handles(name: str) -> list[str]:
    """All that a user may write to mean this name: itself, its parts, and their keys."""
    return [name, *parts(name), *(part.partition("=")[0] for part in parts(name))]


class Labels:
    def __init__(self, given: dict[str, str]) -> None:
        self.known = METRICS | given

    def __call__(self, name: str) -> str:
        return self.known[name] if name in self.known else ", ".join(map(self._part, parts(name)))

    def _part(self, part: str) -> str:
        key, equals, value = part.partition("=")
        if part in self.known:
            return self.known[part]
        if part.startswith("actions/"):
            return f"Share of action {part.removeprefix('actions/')}"
        return (
            f"{self.known[key]}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{value}"
            if equals and key in self.known
            else part
        )


def in_order(entries: list[Entry], order: Sequence[str]) -> list[Entry]:
    """The tasks and methods that `order` names come first. The others keep their places."""

    def place(name: str) -> int:
        return next((order.index(handle) for handle in handles(name) if handle in order), len(order))

    tasks = {task: at for at, task in enumerate(dict.fromkeys(entry.task for entry in entries))}
    return sorted(entries, key=lambda entry: (place(entry.task), tasks[entry.task], place(entry.method)))


def unmatched(key: str, given: Iterable[str], names: Iterable[str]) -> list[str]:
    """A caution for each name in the setting `key` that stands for nothing in the report."""
    known = dict.fromkeys(handle for name in names for handle in handles(name))
    return [
        f"{key} names {name!r}, which this report lacks. {suggest(name, known)}"
        for name in given
        if name not in known
    ]
