"""The failures that callers can expect, each with a message meant for a person."""

from collections.abc import Iterable


class WarphouseError(Exception):
    """The base of every expected failure."""


class UsageError(WarphouseError):
    """The request cannot be met: an unknown name, a bad option or a run without the data asked for."""


class WarehouseError(WarphouseError):
    """The warehouse file is missing, locked, damaged, foreign, too new or cannot be written."""


class QueryError(WarphouseError):
    """DuckDB refused a user's SQL."""


class CommandError(WarphouseError):
    """A command that was to measure failed, hung or gave no results. `side` is base or new."""

    def __init__(self, message: str, side: str) -> None:
        super().__init__(message, side)
        self.side = side

    def __str__(self) -> str:
        return str(self.args[0])


class InputError(WarphouseError):
    """An input file cannot be read rightly. Has `path`, `line` (or None) and `cause`."""

    def __init__(self, path: str, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        return f"{place(self.path, self.line)}: {self.cause}"


class NotAnInputError(InputError):
    """A file of no known format, or a look-alike: skipped in a directory, refused when named."""


def place(path: str, line: int | None) -> str:
    return path if line is None else f"{path}, line {line}"


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a mistyped name, which suggests the nearest known one."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return UsageError(f"no {kind} named '{name}'. Did you mean '{by_folded[nearest[0]]}'?")
    choices = f" Choose from: {listed(by_folded.values(), 20)}." if by_folded else ""
    return UsageError(f"no {kind} named '{name}'.{choices}")


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """The known name that `name` means, whatever its letter case."""
    choices = list(known)
    if name in choices:
        return name
    for choice in choices:
        if choice.casefold() == name.casefold():
            return choice
    raise unknown(kind, name, choices)


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def capitalised(text: str) -> str:
    """For the start of a sentence. Unlike `str.capitalize`, it leaves names such as DRAM as they are."""
    return text[:1].upper() + text[1:]
