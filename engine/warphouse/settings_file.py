"""Finding and reading warphouse.toml. docs/settings.md describes the format."""

import itertools
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import duckdb

from warphouse.errors import InputError, UsageError, listed, unknown
from warphouse.families import COMPARABLE
from warphouse.links import web_address
from warphouse.settings import ALPHA, FILE_NAME, MARGIN, Settings, margin_fraction

Table = dict[str, Any]
# Turns a key's value into ours, or raises a UsageError that says what is wrong with it.
Reader = Callable[[Any], Any]


def load(named: str | os.PathLike[str] | bool | None) -> Settings:
    """The settings in the named file, or else in the nearest one. False gives the defaults."""
    if named is False or not (path := _nearest() if named is None or named is True else Path(named).expanduser()):
        return Settings()
    try:
        given = _table(tomllib.loads(path.read_text(encoding="utf-8-sig")), _FILE_KEYS)
    except OSError as error:
        raise InputError(str(path), f"the settings cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(str(path), "TOML must be saved as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(path), f"this is not valid TOML: {error}.") from error
    except UsageError as error:
        raise InputError(str(path), str(error)) from error
    today = datetime.now(UTC).date()
    rules = list(_rules(given, today))
    return Settings(
        path=path,
        margin=given.get("margin", MARGIN),
        alpha=given.get("alpha", ALPHA),
        renames=given.get("renames", ()),
        rules=json.dumps(rules, ensure_ascii=False) if rules else None,
        repository=given.get("repository"),
        site=given.get("site"),
        notices=tuple(_expiry(path, entry) for entry in given.get("accept", ()) if entry["until"] < today),
    )


def _nearest() -> Path | None:
    """Parents count only within a repository, so that a stray file far above decides nothing."""
    here = Path.cwd()
    folders = [here, *here.parents]
    root = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    candidates = (Path(*[".."] * depth, FILE_NAME) for depth in range(root + 1))
    return next((path for path in candidates if path.exists()), None)


def _rules(given: Table, today: date) -> Iterator[Table]:
    """From the general to the particular, as the last rule that fits a case wins."""
    if "gate" in given:
        yield from _rules_for({}, gates=False)
        yield from _rules_for({"metric": given["gate"]}, gates=True)
    yield from _rules_for({"subject": given.get("ignore", [])}, ignored=True)
    for metric, better in given.get("directions", {}).items():
        yield from _rules_for({"metric": [metric]}, better=better)
    for entry in given.get("cases", ()):
        yield from _rules_for(
            entry,
            margin=entry.get("margin"),
            better=entry.get("better"),
            gates=entry.get("gate"),
            ignored=entry.get("ignore"),
        )
    for entry in given.get("accept", ()):
        if entry["until"] >= today:
            yield from _rules_for(entry, accepted=entry["reason"], accepted_up_to=entry.get("up_to"))
    for entry in given.get("triage", ()):
        yield from _rules_for(entry, triage=entry["kind"], reason=entry.get("reason"), link=entry.get("link"))


def _rules_for(entry: Table, **settings: Any) -> Iterator[Table]:
    """One rule for each combination of the entry's patterns."""
    keys = [key for key in (*_CHOOSING_KEYS, "commit") if key in entry]
    sets = {name: value for name, value in settings.items() if value is not None}
    for patterns in itertools.product(*(entry[key] for key in keys)):
        yield {"cases": dict(zip(keys, patterns, strict=True)), "sets": sets}


def _expiry(path: Path, entry: Table) -> str:
    cases = listed(pattern for key in _CHOOSING_KEYS for pattern in entry.get(key, ()))
    return f"In {path}, the acceptance of {cases} ({entry['reason']}) expired after {entry['until']}."


def _table(value: Any, readers: Mapping[str, Reader]) -> Table:
    for key in value:
        if key not in readers:
            _refuse_misplaced(key)
            raise unknown("key", key, readers)
    return {key: _at(key, readers[key], each) for key, each in value.items()}


def _refuse_misplaced(key: str) -> None:
    """TOML counts a key as part of the heading above it, which is easily overlooked."""
    if key in _FILE_KEYS:
        raise UsageError(f"'{key}' belongs at the top of the file, above the first [heading].")


def _at(place: str, reader: Reader, value: Any) -> Any:
    try:
        return reader(value)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from error


def _expected(what: str, value: Any) -> UsageError:
    return UsageError(f"expected {what}, not {json.dumps(value, default=str, ensure_ascii=False)}.")


def _text(value: Any) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise _expected("some text in quotes", value)
    return value


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _expected("true or false", value)
    return value


def _percentage(value: Any) -> float:
    if not (isinstance(value, str) and re.fullmatch(r" *\d*[.,]?\d+ *% *", value)):
        raise _expected('a percentage in quotes, such as "5%"', value)
    return margin_fraction(value)


def _alpha(value: Any) -> float:
    if not (isinstance(value, float) and 0 < value <= 0.5):
        raise _expected("a number above 0 and at most 0.5", value)
    return value


def _one_of(*words: str) -> Reader:
    def read(value: Any) -> str:
        if not (isinstance(value, str) and value.lower() in words):
            raise _expected(" or ".join(f'"{word}"' for word in words), value)
        return value.lower()

    return read


_direction = _one_of("lower", "higher")


def _repository(value: Any) -> str:
    # The value is not repeated, as it may hold a token.
    if not (address := web_address(_text(value))):
        raise UsageError('expected a repository\'s address, such as "https://example.org/team/project".')
    return address


def _link(value: Any) -> str:
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", _text(value)):
        raise UsageError("expected an address that starts with https://, and has no credentials.")
    return str(value)


def _site(value: Any) -> str:
    """An address that was copied from the browser may hold a view."""
    return _link(value).partition("#")[0]


def _day(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise _expected("a date, such as 2027-01-31", value) from None


def _any_patterns(value: Any) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list) else [value])]


def _patterns(value: Any) -> list[str]:
    if not (patterns := _any_patterns(value)):
        raise _expected("at least one pattern", value)
    return patterns


def _families(value: Any) -> list[str]:
    for name in (names := _patterns(value)):
        if name.lower() not in COMPARABLE:
            raise unknown("family", name, COMPARABLE)
    return names


def _pairs(value: Any, example: str) -> Iterable[tuple[str, Any]]:
    if not isinstance(value, dict) or any(not key or isinstance(each, dict) for key, each in value.items()):
        raise _expected(f"a [heading] over lines such as {example}", value)
    return value.items()


def _directions(value: Any) -> dict[str, str]:
    return {metric: _at(metric, _direction, better) for metric, better in _pairs(value, '"hit_rate" = "higher"')}


def _renames(value: Any) -> tuple[str, ...]:
    return tuple(_at(old, _rename, (old, new)) for old, new in _pairs(value, "'^old_name' = 'new_name'"))


def _rename(pair: tuple[str, Any]) -> str:
    """As --rename takes it. DuckDB checks it, as its regular expressions are not Python's."""
    old, new = pair
    _refuse_misplaced(old)
    if not isinstance(new, str):
        raise _expected("the new name in quotes", new)
    try:
        with duckdb.connect() as connection:
            connection.execute("SELECT regexp_replace('', ?, ?)", [old, new])
    except (duckdb.InvalidInputException, duckdb.BinderException) as error:
        raise UsageError(f"this regular expression cannot be used: {str(error).partition(': ')[2]}") from error
    return re.sub(r"(\\.)|=", lambda found: found[1] or r"\=", old) + f"={new}"


def _entries(reader: Reader) -> Reader:
    def read(value: Any) -> list[Table]:
        if not (isinstance(value, list) and all(isinstance(entry, dict) for entry in value)):
            raise _expected("entries that each have a heading in [[double brackets]]", value)
        return [_at(f"entry {number}", reader, entry) for number, entry in enumerate(value, 1)]

    return read


def _case_entry(value: Any) -> Table:
    entry = _table(value, _CHOOSING_KEYS | _CASE_KEYS)
    _require(entry, *_CHOOSING_KEYS)
    _require(entry, *_CASE_KEYS)
    return entry


def _acceptance(value: Any) -> Table:
    entry = _table(value, _CHOOSING_KEYS | {"reason": _text, "until": _day, "up_to": _percentage})
    _require(entry, *_CHOOSING_KEYS)
    _require(entry, "reason")
    _require(entry, "until")
    return entry


def _triage(value: Any) -> Table:
    own = {"commit": _patterns, "kind": _one_of("expected", "machine", "bug"), "reason": _text, "link": _link}
    entry = _table(value, _CHOOSING_KEYS | own)
    _require(entry, "commit")
    _require(entry, "kind")
    _require(entry, "link" if entry["kind"] == "bug" else "reason")
    return entry


def _require(entry: Table, *keys: str) -> None:
    if not any(key in entry for key in keys):
        raise UsageError(f"it needs the key {' or '.join(map(repr, keys))}.")


_CHOOSING_KEYS: dict[str, Reader] = {
    "subject": _patterns,
    "metric": _patterns,
    "family": _families,
    "machine": _patterns,
}
_CASE_KEYS: dict[str, Reader] = {"margin": _percentage, "better": _direction, "gate": _flag, "ignore": _flag}
_FILE_KEYS: dict[str, Reader] = {
    "margin": _percentage,
    "alpha": _alpha,
    "gate": _patterns,
    "ignore": _any_patterns,
    "directions": _directions,
    "renames": _renames,
    "cases": _entries(_case_entry),
    "accept": _entries(_acceptance),
    "triage": _entries(_triage),
    "repository": _repository,
    "site": _site,
}
