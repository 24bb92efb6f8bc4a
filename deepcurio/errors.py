"""The ways in which a run is refused or stopped."""

from collections.abc import Iterable
from difflib import get_close_matches


class ConfigError(ValueError):
    """Bad input, found before anything is written. `problem` gives the cause and the remedy."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class DiskFull(OSError):
    def __str__(self) -> str:
        remedy = "Make room and run the same command: it goes on from the last whole checkpoint."
        return f"cannot write to {self.filename} ({self.strerror}). {remedy}"


class Terminated(SystemExit):
    """SIGTERM arrived, and the run was saved."""

    def __init__(self) -> None:
        super().__init__(143)


def suggest(word: object, choices: Iterable[str], listing: bool = True) -> str:
    """The remedy for a misspelt word: the nearest choice, or else a listing of them all."""
    choices = list(choices)
    if word is not None and (nearest := get_close_matches(str(word).lower(), choices, n=1)):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}." if listing else ""


def missing_extra(key: str, what: str, extra: str) -> ConfigError:
    remedy = f"In the deepcurio checkout, run: pip install '.[{extra}]'"
    return ConfigError(key, f"{what} needs the extra '{extra}', which is not installed. {remedy}")
