"""Each collective by size, as a table with what its columns rest on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warphouse.errors import listed
from warphouse.results import Document, Rows


def collectives_document(rows: Rows, *, was_tested: bool) -> Document:
    notes = " ".join(footnotes(rows.records(), was_tested=was_tested))
    return [rows, *filter(None, [notes])]


def footnotes(collectives: Sequence[Mapping[str, Any]], *, was_tested: bool = False) -> Iterator[str]:
    if any(each["is_estimate"] for each in collectives):
        yield (
            "Where not all ranks of a call are in the run, the fastest call of that size stands for its transfer. "
            "That one may have waited too, so the real waiting can be longer."
        )
    if any(each["bus_bytes_per_s"] for each in collectives):
        yield "Bus bandwidth is over the whole time, waiting included."
    if any(each["bus_bytes_per_s"] is None for each in collectives):
        yield "There is no bandwidth where the trace lacks the size or the ranks."
    tested = [each for each in collectives if each["tested_bytes_per_s"]]
    if others := sorted(
        {each["tested_ranks"] for each in tested if each["tested_ranks"] != each["group_size"]} - {None}
    ):
        ranks = listed(map(str, others))
        yield f"Where nccl-tests has no figure for a row's own number of ranks, that for {ranks} ranks is shown."
    if was_tested and len(tested) < len(collectives):
        yield "A row has no figure from nccl-tests where that did not measure its collective around its size."
