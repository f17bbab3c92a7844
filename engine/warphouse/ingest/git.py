"""The commit and branch that the working directory has checked out."""

import os
from collections.abc import Callable, Mapping

from warphouse.checkout import GitError, git
from warphouse.errors import UsageError

_WAY_OUT = "Give --label commit=… and --label branch=… instead."
# The variables that name a pull request's source and target: GitHub's, GitLab's, and GitLab's for a mirrored project.
_PULL_REQUESTS = (
    ("GITHUB_HEAD_REF", "GITHUB_BASE_REF"),
    ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
    ("CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
)


def with_git_labels(given: Mapping[str, str], notify: Callable[[str], None]) -> dict[str, str]:
    """`commit`, `branch` and perhaps `dirty`, under the labels that the user gave."""
    try:
        git("rev-parse", "--git-dir")
    except GitError as error:
        raise UsageError(f"--git {error}. {_WAY_OUT}") from error
    commit = git("rev-parse", "--quiet", "--verify", "HEAD")
    if not commit:
        raise UsageError(f"--git found a repository with no commit. {_WAY_OUT}")
    labels = {"commit": commit}
    if branch := _branch(commit):
        labels["branch"] = branch
    elif "branch" not in given:
        notify("no branch is checked out, so the run has no branch label. --label branch=NAME gives it one.")
    # Untracked files do not count, as the results themselves are among them.
    if git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"):
        labels["dirty"] = "true"
        notify(f"tracked files differ from the commit {commit[:7]}, so the run is labelled dirty=true")
    return labels | dict(given)


def _branch(commit: str) -> str | None:
    checked_out = git("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    for source_variable, target_variable in _PULL_REQUESTS:
        source = os.environ.get(source_variable)
        if source and checked_out in ("", source):
            # A fork's own main must not pass for the main that it is to be merged into.
            return f"fork/{source}" if source == os.environ.get(target_variable) else source
    return checked_out or _branch_of_job(commit)


def _branch_of_job(commit: str) -> str | None:
    """The branch that started the CI job, unless the job has checked out another commit."""
    variables = os.environ
    if (variables.get("GITHUB_SHA") or variables.get("CI_COMMIT_SHA") or commit) != commit:
        return None
    if variables.get("GITHUB_REF_TYPE") == "tag" or variables.get("CI_COMMIT_TAG"):
        return None
    return variables.get("GITHUB_REF_NAME") or variables.get("CI_COMMIT_BRANCH") or variables.get("CI_COMMIT_REF_NAME")
