"""What the Git repository of the working directory knows of commits. Outside one, it knows nothing."""

import os
import re
import subprocess
import time
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from graphlib import TopologicalSorter
from typing import NamedTuple

from warphouse.errors import UsageError

# Shorter ones could be another system's revision numbers.
HASH = re.compile(r"[0-9a-fA-F]{7,64}")
# A clone made with --depth also lacks the other branches and the tags.
_DEEPEN = "git fetch --unshallow --tags origin '+refs/heads/*:refs/remotes/origin/*'"
# These bound the time that a very long history takes.
_ANCESTORS_DATED, _MOST_ANCESTORS = 500, 100_000


class GitError(UsageError):
    """Git is missing, or cannot read a repository here."""


class _Commit(NamedTuple):
    seconds: int
    parents: list[str]


def git(*arguments: str, given: Iterable[str] = ()) -> str:
    """What the command prints. With --quiet, git exits with 1 and prints nothing where there is no answer."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            input="".join(f"{line}\n" for line in given),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
            # A partial clone would ask its server for each commit that it lacks.
            env=os.environ | {"GIT_NO_LAZY_FETCH": "1"},
        )
    except (OSError, ValueError) as error:
        raise GitError(f"needs the program git, which cannot be run: {error}") from error
    if done.returncode not in (0, 1):
        cause = done.stderr.strip().partition("\n")[0].removeprefix("fatal: ")
        raise GitError(f"cannot read a repository here: {cause}")
    return done.stdout.strip()


def _if_known(*arguments: str, given: Iterable[str] = ()) -> str:
    try:
        return git(*arguments, given=given)
    except GitError:
        return ""


def commit_of(revision: str) -> str:
    """The hash that a tag, branch or other revision means, or "". A CI job often has a branch only as origin's."""
    verify = ("rev-parse", "--quiet", "--verify", "--end-of-options")
    return _if_known(*verify, f"{revision}^{{commit}}") or _if_known(*verify, f"origin/{revision}^{{commit}}")


def merge_base(one: str, other: str) -> str:
    return _if_known("merge-base", one, other)


def ancestors(commit: str, *, first_parents: bool) -> list[str]:
    """From the commit itself back."""
    line = ["--first-parent"] * first_parents
    return git("rev-list", f"--max-count={_MOST_ANCESTORS}", *line, commit, "--").split()


def shallow_hint() -> str:
    """A sentence to add where a commit was not found, or ""."""
    is_shallow = _if_known("rev-parse", "--is-shallow-repository") == "true"
    return f" This clone is shallow. To deepen it: {_DEEPEN}" * is_shallow


def remote_address() -> str:
    return _if_known("config", "--get", "remote.origin.url")


def is_same_commit(one: str, other: str) -> bool:
    """A hash may be shortened."""
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    return one == other or bool(HASH.fullmatch(one) and HASH.fullmatch(other) and longer.startswith(shorter))


def whole_hashes(labels: Iterable[str], hashes: Iterable[str]) -> dict[str, str]:
    """Each label that is one of these hashes, whole or shortened."""
    by_start = {whole[:7]: whole for whole in hashes}
    near = ((label, by_start.get(label[:7].lower(), "")) for label in labels)
    return {label: whole for label, whole in near if whole and is_same_commit(label, whole)}


def commit_times(labels: Collection[str]) -> dict[str, datetime]:
    """When each of these commits was made, in UTC, but later than its ancestors whatever their clocks said."""
    if not (named := _commits(labels, "--no-walk")):
        return {}
    commits = named | _commits(named, f"--max-count={_ANCESTORS_DATED + 10 * len(named)}")
    parents = {whole: [each for each in commit.parents if each in commits] for whole, commit in commits.items()}
    times: dict[str, datetime] = {}
    for whole in TopologicalSorter(parents).static_order():
        own = datetime(1970, 1, 1) + timedelta(seconds=min(commits[whole].seconds, int(time.time())))
        times[whole] = max([own, *(times[parent] + timedelta(microseconds=1) for parent in parents[whole])])
    return {label: times[whole] for label, whole in whole_hashes(labels, named).items()}


def commits_between(ranges: Collection[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
    """For each two labels, the first parents from the second back to before the first, where that is one of them."""
    labels = {label for pair in ranges for label in pair}
    commits = _commits(labels, "--first-parent", f"--max-count={_MOST_ANCESTORS // 10}")
    hashes, found = whole_hashes(labels, commits), {}
    for older, newer in (pair for pair in ranges if set(pair) <= hashes.keys()):
        line = [hashes[newer]]
        while line[-1] != hashes[older] and line[-1] in commits and commits[line[-1]].parents:
            line.append(commits[line[-1]].parents[0])
        if line.pop() == hashes[older]:
            found[older, newer] = line
    return found


def _commits(labels: Iterable[str], *options: str) -> dict[str, _Commit]:
    if not (hashes := [label for label in labels if HASH.fullmatch(label)]):
        return {}
    listing = _if_known("rev-list", "--ignore-missing", "--timestamp", "--parents", *options, "--stdin", given=hashes)
    return {whole: _Commit(int(seconds), parents) for seconds, whole, *parents in map(str.split, listing.splitlines())}
