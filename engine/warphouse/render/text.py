"""Untrusted text, made harmless for each kind of output."""

import re
from collections import defaultdict
from itertools import takewhile
from urllib.parse import quote

from warphouse.links import Linked

# Where people read a case's name, a longer one is shortened.
LONGEST_NAME = 90

# Besides the control codes, the marks that reorder or break a line invisibly.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")
_NUMBER, _LONGEST_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"), 24
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "µ": r"\textmu{}",
        "×": r"$\times$",
        "±": r"$\pm$",
        "²": r"$^2$",
        "→": r"$\rightarrow$",
        "…": r"\ldots{}",
        "–": r"\textendash{}",
    }
)


def visible(text: str, keep: str = "") -> str:
    """Control characters, other than those to `keep`, as escapes that a terminal prints and does not obey."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def json_safe(document: str) -> str:
    """The same JSON, with the control characters that `json.dumps` lets through escaped too."""
    return _CONTROL.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", document)


def markdown(text: str) -> str:
    if not isinstance(text, Linked):
        return _MARKDOWN.sub(r"\\\g<0>", visible(text))
    written = ((markdown(part.text), part.address) for part in text.parts)
    return "".join(f"[{shown}]({quote(address, safe='%/:?=&#+@')})" if address else shown for shown, address in written)


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", visible(text).translate(_LATEX))


def spreadsheet_safe(text: str) -> str:
    """With a leading apostrophe where a spreadsheet would run the text as a formula."""
    return "'" + text if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def shortened(text: str, most: int) -> str:
    """At most this long. The middle goes, as names tend to differ at their ends."""
    if len(text) <= most:
        return text
    tail = (most - 1) * 2 // 5
    return f"{text[: _number_around(text, most - 1 - tail)[0]]}…{text[_number_around(text, len(text) - tail)[1] :]}"


def start_of(text: str, most: int) -> str:
    """At most this long. The end goes."""
    return text if len(text) <= most else f"{text[: _number_around(text, most - 1)[0]]}…"


def _number_around(text: str, at: int) -> tuple[int, int]:
    """The two ends of the number that a cut here would go through, or else this place twice."""
    near = _NUMBER.finditer(text, max(at - _LONGEST_NUMBER, 0), at + _LONGEST_NUMBER)
    return next((found.span() for found in near if found.start() < at < found.end()), (at, at))


def shortened_apart(names: list[str], most: int) -> list[str]:
    """Each name's start. Those that start alike give up some of it, to show where they part ways."""
    alike = defaultdict[str, set[str]](set)
    for name in (name for name in names if len(name) > most):
        alike[name[: most - 1]].add(name)
    short = {}
    for group in alike.values():
        shared = sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False)))
        parting = max(shared - 4, most - 8)
        for number, name in enumerate(sorted(group), 1):
            left, right = _number_around(name, parting)[0], _number_around(name, parting + 12)[1]
            is_told = sum(other[:right] == name[:right] for other in group) == 1
            ending = name[left:right] + "…" * (right < len(name)) if is_told else f" #{number}"
            short[name] = (
                start_of(name, most) if len(group) == 1 else start_of(name, max(most - len(ending), 1)) + ending
            )
    return [short.get(name, name) for name in names]
