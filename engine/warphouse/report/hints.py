"""What the first screen says of the runs as they were given, and of how their files were read."""

from warphouse.analyses import catalog
from warphouse.analyses.history import FEWEST_RUNS
from warphouse.errors import capitalised, listed
from warphouse.families import FAMILIES
from warphouse.links import Linked, view_address
from warphouse.render.text import start_of
from warphouse.report.page import Page

_MOST_NOTICES, _LONGEST_NOTICE = 4, 300
# So many of the latest runs show how they relate.
_MOST_RUNS = 12


def add_hints(page: Page) -> None:
    """Without a base, runs of one family are parts of one measurement, a comparison that lacks its base, or a history."""
    for family in FAMILIES:
        runs = page.holding(family.name)
        if page.base_runs or len(runs) < 2:
            continue
        are_parts = catalog.are_parts_of_one(page.session, family.name, runs[-_MOST_RUNS:])
        if are_parts:
            page.parted.append(family.name)
            page.answer.hints.append(
                f"No two of {listed(runs, 3)} measure the same thing. To see them as one run, name their directory, "
                "or store them with `warphouse ingest FILES --run NAME`."
            )
        elif are_parts is not None and len(runs) < FEWEST_RUNS:
            page.answer.hints.append(
                f"{listed(runs, 3)} have results in common. To compare them, name one as the base: "
                "`warphouse report NEW --base OLD`."
            )
    page.answer.hints = list(dict.fromkeys(page.answer.hints))


def add_notices(page: Page) -> None:
    """What was skipped or assumed in the runs that the findings are of, as it may have changed their numbers."""
    runs = list(dict.fromkeys(each for run in page.detailed for each in (run, *page.bases[run][-1:])))
    warned = " ".join(page.answer.warnings).casefold()
    found = [each for each in catalog.telling_notices(page.session, runs) if each[0].casefold() not in warned]
    for message, run in found[:_MOST_NOTICES]:
        text = f"{run}: {message}" if len(runs) > 1 else capitalised(message)
        page.answer.notices.append(start_of(f"{text.rstrip('.')}.", _LONGEST_NOTICE))
    if rest := found[_MOST_NOTICES:]:
        page.answer.notices.append(Linked.to(f"And {len(rest):,} more.", view_address(table="notices")))
