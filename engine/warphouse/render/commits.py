"""Commits and their ranges in words, as links where the repository is known."""

from warphouse.analyses.commits import Span
from warphouse.checkout import HASH, is_same_commit
from warphouse.links import Linked, commit_address, range_address


def short(commit: str) -> str:
    return commit[:7] if HASH.fullmatch(commit) else commit


def commit_link(span: Span) -> Linked:
    return Linked.to(short(span.newer), span.repository and commit_address(span.repository, span.newer))


def range_link(span: Span) -> Linked:
    """As Git writes the commits after the older one, up to the newer. One commit stands for itself."""
    if not span.older or is_same_commit(span.older, span.newer) or len(span.commits or ()) == 1:
        return commit_link(span)
    address = span.repository and range_address(span.repository, span.older, span.newer)
    return Linked.to(f"{short(span.older)}..{short(span.newer)}", address)


def blamed(span: Span) -> Linked:
    """What brought a step, as far as that is known."""
    own, whole = commit_link(span), range_link(span)
    if span.older and is_same_commit(span.older, span.newer):
        return Linked("commit ", own, ", as in the run before")
    if whole == own:
        return Linked("commit ", own)
    if span.commits:
        return Linked("commit ", own, f" or another of the {len(span.commits):,} in ", whole)
    return Linked("commit ", own, ", or any unmeasured one in ", whole)
