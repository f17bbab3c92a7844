"""Making our SQL follow those of our objects that are stored under another name, because a user's had theirs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

# Strings, quoted names and comments are matched only to be passed over.
_WORD = re.compile(r"""'[^']*'|"[^"]*"|--.*|(?<![\w.$])(\w+)""")
_BEFORE_A_TABLE = re.compile(r"(?<!DISTINCT )\b(FROM|JOIN|INTO|UPDATE|DESCRIBE|TABLE|VIEW|MACRO|WITH)\s+$")
_AFTER_A_TABLE = re.compile(r"[.(]| AS (NOT )?(MATERIALIZED )?\(")


@dataclass(frozen=True)
class Renaming:
    names: Mapping[str, str] = field(default_factory=dict)
    # Words that also name a column, as `runs` does. They are changed only where a table must stand.
    columns: Collection[str] = ()

    def stored_as(self, name: str) -> str:
        return self.names.get(name, name)

    def apply(self, sql: str) -> str:
        return _WORD.sub(self._replacement, sql) if self.names else sql

    def _replacement(self, word: re.Match[str]) -> str:
        if word[1] not in self.names:
            return word[0]
        is_object = (
            word[1] not in self.columns
            or _BEFORE_A_TABLE.search(word.string[: word.start()])
            or _AFTER_A_TABLE.match(word.string, word.end())
        )
        return self.names[word[1]] if is_object else word[0]
