"""The views and macros as a Markdown page, from their comments."""

from collections.abc import Collection

from warphouse.render.formats import as_markdown
from warphouse.render.text import markdown
from warphouse.store import descriptions
from warphouse.store.session import Session


def sql_reference(session: Session, only: Collection[str] = ()) -> str:
    parts = []
    wanted = {session.renamed.stored_as(name) for name in only}
    for name, kind, comment in descriptions.objects(session):
        if only and name not in wanted:
            continue
        summary, *columns = (comment or "").split("\n")
        rows = session.rows(descriptions.parts(name, kind))
        if kind.endswith("macro"):
            listing = "".join(
                f"- `{line.partition(': ')[0]}`: {markdown(line.partition(': ')[2])}\n" for line in columns
            )
            parts.append(
                f"## {name}\n\nA {kind}, `{rows.values[0][0]}`. {markdown(summary)}\n\n{listing}".rstrip() + "\n"
            )
        else:
            rows.values = [(column, _short(kind), text) for column, kind, text in rows.values]
            parts.append(
                f"## {name}\n\n{'An editable table. ' * (kind == 'table')}{markdown(summary)}\n\n{as_markdown(rows)}"
            )
    return "\n".join(parts)


def _short(kind: str) -> str:
    return kind if len(kind) < 60 else "STRUCT" + "[]" * kind.endswith("]")
