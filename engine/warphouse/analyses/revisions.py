"""Runs that are named by their commit, or by a tag or branch of the Git checkout."""

from collections.abc import Callable, Sequence

from warphouse import checkout
from warphouse.errors import UsageError, counted, listed
from warphouse.store.session import Session

Notify = Callable[[str], None]


def runs_of(session: Session, revision: str, notify: Notify) -> list[str]:
    """Those of the commit, or else of its nearest measured ancestor. A name that is no revision has none."""
    runs = _runs_by_commit(session)
    # A label such as v1.0 names its runs itself, whatever Git makes of it.
    is_label = revision in runs and not checkout.HASH.fullmatch(revision)
    if not is_label and (commit := checkout.commit_of(revision)):
        if not (measured := _measured_ancestors(commit, runs)):
            raise UsageError(_no_ancestor(f"'{revision}'", commit))
        back = min(measured)
        notify(f"'{revision}' means {listed(measured[back], 3)}, {_whose(commit, back)}")
        return measured[back]
    # A stored label needs no checkout.
    labels = [label for label in runs if checkout.is_same_commit(revision, label)]
    if not all(checkout.is_same_commit(label, max(labels, key=len)) for label in labels):
        raise UsageError(f"'{revision}' fits the commits {listed(labels)}. Give more of it.")
    if found := [run for label in labels for run in runs[label]]:
        notify(f"'{revision}' means {listed(found, 3)}, of that commit")
    return found


def up_to_merge_base(session: Session, revision: str, new: Sequence[str], notify: Notify) -> set[str]:
    """The other runs of the commits that both the revision and the new side build on. A path is of what is checked out."""
    try:
        checkout.git("rev-parse", "--git-dir")
    except checkout.GitError as error:
        raise UsageError(f"--base-ref {error}.") from error
    label = session.value("SELECT max(labels['commit']) FROM _runs WHERE list_contains($new::VARCHAR[], run)", new=new)
    target, own = _known(revision), _known(label or "HEAD")
    if not (fork := checkout.merge_base(target, own)):
        raise UsageError(f"'{revision}' and {own[:7]} have no ancestor in common.{checkout.shallow_hint()}")
    runs = _runs_by_commit(session)
    # A commit of the revision itself is its own merge base, and is not judged against itself.
    is_own = any(set(new) & set(each) for each in runs.values()) and fork == own
    if not (measured := _measured_ancestors(fork, runs, skipped=is_own)):
        raise UsageError(_no_ancestor(f"the merge base with '{revision}'", fork, is_own))
    whose = _whose(fork, min(measured))
    notify(f"the base ends at the merge base with '{revision}': at the runs {whose}.{checkout.shallow_hint()}")
    return {run for each in measured.values() for run in each}


def _runs_by_commit(session: Session) -> dict[str, list[str]]:
    found = "SELECT commit, list(run ORDER BY sequence) FROM _run_order WHERE commit IS NOT NULL GROUP BY 1 ORDER BY 1"
    return dict(session.all(found))


def _known(revision: str) -> str:
    if not (commit := checkout.commit_of(revision)):
        raise UsageError(f"Git knows no commit '{revision}' here.{checkout.shallow_hint()}")
    return commit


def _measured_ancestors(commit: str, runs: dict[str, list[str]], *, skipped: bool = False) -> dict[int, list[str]]:
    """Runs by how many commits back they lie. A branch that was merged in counts only where the line itself has none."""
    measured: dict[int, list[str]] = {}
    for first_parents in (True, False):
        line = checkout.ancestors(commit, first_parents=first_parents)
        back: dict[str, int] = {whole: steps for steps, whole in enumerate(line) if steps or not skipped}
        for label, whole in checkout.whole_hashes(runs, back).items():
            measured.setdefault(back[whole], []).extend(runs[label])
        if measured:
            break
    return measured


def _whose(commit: str, back: int) -> str:
    if not back:
        return f"of the commit {commit[:7]}"
    return f"of the nearest measured ancestor of {commit[:7]}, {counted(back, 'commit')} before it"


def _no_ancestor(name: str, commit: str, is_own: bool = False) -> str:
    which = "a commit before it" if is_own else "it or of an ancestor"
    hint = checkout.shallow_hint() or " `ingest --git` labels a run with its commit."
    return f"{name} is the commit {commit[:7]}, and no run is of {which}.{hint}"
