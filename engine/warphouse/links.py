"""Text with links, and the addresses of a repository's commits and of a report's views."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

_HOST, _PATH = r"(?P<host>[\w.-]+)", r"(?P<path>/[\w.~%/+-]+)"
# Each leaves out the credentials. An SSH port is not that of the web pages.
_FORMS = (
    rf"(?P<scheme>https?)://(?:.*@)?{_HOST}(?P<port>:\d+)?{_PATH}(?:[?#].*)?",
    rf"(?:git\+ssh|ssh|git)://(?:.*@)?{_HOST}(?::\d+)?{_PATH}",
    rf"(?:[^/]*@)?{_HOST}:/?(?P<path>[\w.~-][\w.~%/+-]*)",
)


class Link(NamedTuple):
    text: str
    # With none, it is plain text.
    address: str | None = None


class Linked(str):
    """Text in which some parts are links, for the outputs that have links."""

    parts: list[Link]

    def __new__(cls, *given: "str | Link") -> "Linked":
        parts = [part for each in given for part in ([each] if isinstance(each, Link) else links_in(each))]
        text = super().__new__(cls, "".join(part.text for part in parts))
        text.parts = parts
        return text

    @classmethod
    def to(cls, text: str, address: str | None) -> "Linked":
        return cls(Link(text, address))


def links_in(text: str) -> list[Link]:
    """All of its parts, also the plain ones."""
    return text.parts if isinstance(text, Linked) else [Link(text)]


def web_address(remote: str) -> str | None:
    """From an address as Git takes it. A local path has none."""
    for form in _FORMS:
        if found := re.fullmatch(form, remote.strip(), re.ASCII | re.IGNORECASE):
            parts = {name: text for name, text in found.groupdict().items() if text}
            site = f"{parts.get('scheme', 'https').lower()}://{parts['host']}{parts.get('port', '')}"
            return f"{site}/{parts['path'].strip('/').removesuffix('.git')}"
    return None


def commit_address(repository: str, commit: str) -> str:
    return f"{_pages(repository)}/commit/{quote(commit, safe='')}"


def range_address(repository: str, older: str, newer: str) -> str:
    return f"{_pages(repository)}/compare/{quote(older, safe='')}...{quote(newer, safe='')}"


def _pages(repository: str) -> str:
    return repository + "/-" * ("gitlab" in repository.split("/")[2])


def view_address(**view: object) -> str:
    """Within a report, whose script reads it."""
    return "#" + urlencode({name: value for name, value in view.items() if value is not None})


def series_name(case: Mapping[str, Any]) -> str:
    """What every report's addresses call a case. Its subject may be too long for that."""
    return sha256("\n".join(case[key] for key in ("family", "subject", "metric", "unit")).encode()).hexdigest()[:12]


def to_series(text: str, case: Mapping[str, Any], site: str | None) -> str:
    """The text as a link to the case's history, where a report is published at `site`."""
    return Linked.to(text, site + view_address(series=series_name(case))) if site else text
