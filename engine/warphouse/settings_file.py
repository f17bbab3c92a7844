"""Finding and reading warphouse.toml."""

import os
import tomllib
from pathlib import Path

from warphouse.settings import ALPHA, FILE_NAME, Settings, margin_fraction


def load(named: str | os.PathLike[str] | bool | None) -> Settings:
    """The settings in the named file, or else in the nearest one. False gives the defaults."""
    if named is False or not (path := _nearest() if named is None or named is True else Path(named).expanduser()):
        return Settings()
    document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    return Settings(path, margin_fraction(document.get("margin")), document.get("alpha", ALPHA))


def _nearest() -> Path | None:
    """Parents count only within a repository, so that a stray file far above decides nothing."""
    here = Path.cwd()
    folders = [here, *here.parents]
    root = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    candidates = (Path(*[".."] * depth, FILE_NAME) for depth in range(root + 1))
    return next((path for path in candidates if path.exists()), None)
