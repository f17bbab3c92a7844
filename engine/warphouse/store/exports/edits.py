"""The registries' edits in an export. Each different set of them is a JSON file, and a later one wins."""

import json
import re
from pathlib import Path

from warphouse.errors import UsageError
from warphouse.store.exports.listing import digest
from warphouse.store.exports.places import Place
from warphouse.store.registries import Edits

_FOLDER = "_stored/registries"
_KEY = re.compile(rf"{_FOLDER}/(\d+)_[0-9a-f]+\.json")


def publish(place: Place, edits: Edits, staging: Path) -> None:
    if not edits:
        return
    text, numbers = json.dumps(edits), _numbers(place)
    ending = f"_{digest(text)}.json"
    if numbers and list(numbers)[-1].endswith(ending):
        return
    (path := staging / "edits.json").write_text(text, encoding="utf-8")
    place.put(f"{_FOLDER}/{max(numbers.values(), default=0) + 1}{ending}", path)
    for key in (key for key in numbers if key.endswith(ending)):
        place.remove(key)


def fetch(place: Place, folder: Path) -> Edits:
    edits: Edits = {}
    for key in _numbers(place):
        if not place.fetch(key, path := folder / "edits.json"):
            raise UsageError(f"the registries in {place.shown} changed while they were being read. Merge again.")
        if not key.endswith(f"_{digest(text := path.read_text(encoding='utf-8', errors='replace'))}.json"):
            raise UsageError(f"{key} in {place.shown} is damaged. Remove it, and export again.")
        for table, entries in json.loads(text).items():
            edits.setdefault(table, {}).update(entries)
    return edits


def _numbers(place: Place) -> dict[str, int]:
    """By key, oldest first."""
    found = sorted((int(match[1]), key) for key in place.keys(_FOLDER) if (match := _KEY.fullmatch(key)))
    return {key: number for number, key in found}
