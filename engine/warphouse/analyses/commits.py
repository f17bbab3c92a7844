"""The commits that lie between two runs, and where to see them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from warphouse.links import web_address
from warphouse.settings import Settings
from warphouse.store.session import Session


@dataclass(frozen=True)
class Span:
    """From the commit label of one run to that of a later one."""

    older: str | None
    newer: str
    # The repository's address on the web.
    repository: str | None
    # The hashes after the older commit, up to the newer, where Git knows them.
    commits: Sequence[str] | None


def spans(
    session: Session, pairs: Collection[tuple[str, str]], settings: Settings, *, counted: bool = True
) -> dict[tuple[str, str], Span]:
    """For each two runs of which the second has a commit. Git is asked for the commits between if they are `counted`."""
    labelled = session.all(
        "SELECT run, labels['commit'], repository FROM _runs WHERE list_contains($runs::VARCHAR[], run)",
        runs=[run for pair in pairs for run in pair],
    )
    if not (commit := {run: label for run, label, _ in labelled if label}):
        return {}
    from warphouse import checkout

    # An address that came with the runs is theirs, whichever checkout this is. It may be from someone else's file.
    stored = {run: web_address(address) for run, _, address in labelled if address}
    remote = web_address(checkout.remote_address())
    ranges = {(commit[one], commit[other]) for one, other in pairs if one in commit and other in commit}
    between = checkout.commits_between(ranges) if counted else {}
    return {
        (one, other): Span(
            commit.get(one),
            commit[other],
            settings.repository or stored.get(other) or remote,
            between.get((commit.get(one, ""), commit[other])),
        )
        for one, other in pairs
        if other in commit
    }
