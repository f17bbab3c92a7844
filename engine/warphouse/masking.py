"""Taking home directories and credentials out of text, before it is stored.

The SQL applies the same patterns to what an earlier release stored, so they keep to what RE2 and Python share. Masking
twice changes nothing, and so old and new subjects match.
"""

import re
from functools import cache
from pathlib import Path

MASK = "…"

_QUOTED = r""""[^"]*"|'[^']*'"""
_VALUE = rf"""(?:{_QUOTED}|[^\s"'&]+)"""
# `token` alone is mostly a model's, as in `per_token=true`, and `key` alone a sort's.
_SECRET_NAME = (
    r"(?:secret|passw(?:or)?d|passphrase|(?:api|access|secret|private|account)[-_]?key"
    r"|(?:api|auth|access|refresh|session|hf|hub|github|gitlab|private)[-_]?token)"
)
# What stands before a secret, and the secret itself.
_SECRETS = (
    (r"(\b[A-Za-z][\w+.-]{0,20}://)", r"[^\s/]+@", f"{MASK}@"),
    (r"(?i)(\bbearer +|\bauthorization: *(?:basic|token) +)", r"""[^\s"']+""", MASK),
    (rf"(?i)({_SECRET_NAME}=|[?&](?:token|key|sig|signature)=)", _VALUE, MASK),
    (r"(\b(?:[A-Z0-9]+_){0,9}(?:TOKEN|ACCESS_KEY_ID)=)", _VALUE, MASK),
    (
        rf"(?i)((?:^|\s)--?(?:token|(?:\w+[-_]){{0,4}}{_SECRET_NAME})(?: +|=))",
        rf"""(?:{_QUOTED}|[^\s"'-][^\s"']*)""",
        MASK,
    ),
    (rf"""(?i)({_SECRET_NAME}(?:: +|["']: *["'])|x-api-key:)""", r"""[^\s"']+""", MASK),
    (r"""((?:^|\s)(?:-u|--user) +["']?)""", r"""[A-Za-z][^\s:"']*:[^\s"']+""", MASK),
)
# Each pattern, with what takes its place.
PATTERNS = (
    (r"""(?:\b[A-Z]:)?[/\\]+(?:home|Users)[/\\]+[^/\\\s'":;,\])]+""", "~"),
    (r"(^|[^\w./])/root($|[^\w.-])", r"\1~\2"),
    *((before + secret, rf"\1{mask}") for before, secret, mask in _SECRETS),
)
# Text without this needs no closer look.
HINT = (
    r"(?i)[/\\](home|users|root)|://|bearer|authorization|secret|passw|passphrase|key|token|sig(nature)?=|-u |--user "
)


def masked(text: str) -> str:
    """With `~` for anyone's home directory, as the file may come from another machine, and `…` for a credential."""
    if home := own_home():
        text = text.replace(f"{home}/", "~/")
    if re.search(HINT, text):
        for pattern, replacement in PATTERNS:
            text = re.sub(pattern, replacement, text)
    return text


def masked_command(command: str) -> str:
    """In a command line, any token is taken for a credential."""
    return masked(re.sub(r"(?i)((?:token|secret|password|api[-_]key)=)\S+", rf"\1{MASK}", command))


def masked_values(subject: str, values: list[str]) -> list[str]:
    """A subject's parameters. A bare secret shows only by being gone from the masked subject."""
    shown = masked(subject)
    return [MASK if value in subject and masked(value) not in shown else masked(value) for value in values]


@cache
def own_home() -> str | None:
    """Clusters keep it in places of their own, such as /scratch/ada."""
    return str(home) if len((home := Path.home()).parts) > 2 else None
