"""Puts the prebuilt empty warehouse into the wheel, so that no user waits for it."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PrebuiltWarehouse(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, str(Path(self.root) / "engine"))
        from warphouse.store import prebuilt

        built = prebuilt.path()
        if version != "editable":
            build_data["force_include"][str(built)] = f"warphouse/prebuilt/{built.name}"
