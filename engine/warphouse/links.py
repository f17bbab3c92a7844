"""A repository's address on the web, and those of its commits."""

import re
from urllib.parse import quote

_HOST, _PATH = r"(?P<host>[\w.-]+)", r"(?P<path>/[\w.~%/+-]+)"
# Each leaves out the credentials. An SSH port is not that of the web pages.
_FORMS = (
    rf"(?P<scheme>https?)://(?:.*@)?{_HOST}(?P<port>:\d+)?{_PATH}(?:[?#].*)?",
    rf"(?:git\+ssh|ssh|git)://(?:.*@)?{_HOST}(?::\d+)?{_PATH}",
    rf"(?:[^/]*@)?{_HOST}:/?(?P<path>[\w.~-][\w.~%/+-]*)",
)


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
