"""What is stored of the runs' commits: when each was made, and in which repository."""

from collections.abc import Mapping
from datetime import datetime

from warphouse.store.session import Session


def record(session: Session, commits: Mapping[str, tuple[datetime | None, str | None]]) -> None:
    """A time and a repository for the runs with these commit labels. What is known already stays."""
    if commits:
        times, repositories = map(list, zip(*commits.values(), strict=True))
        session.run(
            """UPDATE _runs SET committed_at = coalesce(committed_at, time), repository = coalesce(repository, address)
               FROM (SELECT unnest($labels) AS label, unnest($times::TIMESTAMP[]) AS time,
                            unnest($repositories::VARCHAR[]) AS address)
               WHERE labels['commit'] = label""",
            labels=list(commits),
            times=times,
            repositories=repositories,
        )


def date_by_checkout(session: Session) -> None:
    """Ask Git for the times that are missing, also those of runs that were stored elsewhere or by an earlier version."""
    undated = "SELECT DISTINCT labels['commit'] FROM _runs WHERE committed_at IS NULL AND labels['commit'] <> ''"
    if labels := session.column(undated):
        from warphouse.checkout import commit_times

        record(session, {label: (time, None) for label, time in commit_times(labels).items()})
