"""Making our SQL follow those of our objects that are stored under another name, because a user's had theirs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

# Strings, quoted names and comments are one token each, so nothing inside them changes.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|--.*|\$?\w+|\s+|.""")
_BEFORE_AN_OBJECT = {"FROM", "JOIN", "INTO", "UPDATE", "DESCRIBE", "TABLE", "VIEW", "MACRO", "EXISTS"}
_AFTER_AN_OBJECT = re.compile(r"[.(]| AS (NOT )?(MATERIALIZED )?\(")
_ENDS_A_FROM_CLAUSE = {"SELECT", "WHERE", "GROUP", "ORDER", "WINDOW", "QUALIFY", "RETURNING", "SET", ";"}


@dataclass(frozen=True)
class Renaming:
    names: Mapping[str, str] = field(default_factory=dict)

    def stored_as(self, name: str) -> str:
        return self.names.get(name, name)

    def apply(self, sql: str) -> str:
        """A word changes only where it names an object: `runs` and `hardware` are also columns."""
        if not self.names:
            return sql
        return "".join(self.stored_as(token) if is_object else token for token, is_object in _tokens(sql))


def object_names(sql: str) -> set[str]:
    """The words that may name a table, view or macro, also as the text that query_table() takes."""
    return {token.strip("'") for token, is_object in _tokens(sql) if is_object or token.startswith("'_")}


def _tokens(sql: str) -> Iterator[tuple[str, bool]]:
    previous = ""
    lists_tables = [False]  # For each open bracket, whether a comma there separates tables.
    for match in _TOKEN.finditer(sql):
        token = match[0]
        is_object = (
            previous in _BEFORE_AN_OBJECT
            or (previous == "," and lists_tables[-1])
            or (previous != "." and _AFTER_AN_OBJECT.match(sql, match.end()))
        )
        yield token, bool(is_object)
        if token.isspace() or token.startswith("--"):
            continue
        previous = "DISTINCT FROM" if (previous, token) == ("DISTINCT", "FROM") else token
        if token in ("(", "[", "{"):
            lists_tables.append(False)
        elif token in (")", "]", "}"):
            lists_tables.pop()
        elif previous == "FROM" or token in _ENDS_A_FROM_CLAUSE:
            lists_tables[-1] = previous == "FROM"
