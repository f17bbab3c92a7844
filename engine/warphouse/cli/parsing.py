"""How a command reads its arguments and lays out its help."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

from typer.core import TyperCommand, TyperOption

from warphouse.cli.output import Format
from warphouse.errors import UsageError

# Headings in a command's help.
COMMON, FOR_FILES = "Common options", "Options for reading files"
# Typer checks its own flags where they have no default, and `_converted` says what that costs.
CONTEXT = {
    "help_option_names": ["-h", "--help"],
    "default_map": {"help": False, "install_completion": False, "show_completion": False},
}


class Command(TyperCommand):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        for each in self.params:
            annotation = self.callback.__annotations__[each.name or ""]
            each.__dict__["process_value"] = partial(_converted, each, annotation, each.process_value)
            # Typer's own placeholders are Python's types, such as <list[str]>.
            if not (each.metavar or getattr(each, "is_flag", False)):
                each.metavar = (each.name or "").upper()

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The command's own options stand apart from those that most commands share."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": [], COMMON: [], FOR_FILES: []}
        for each in self.get_params(ctx):
            if record := each.get_help_record(ctx):
                if isinstance(each, TyperOption):
                    sections[each.rich_help_panel or "Options"].append(record)
                else:
                    sections["Arguments"].append((each.metavar or "", record[1]))
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse two values for an option that takes one, of which the parser would silently keep the last."""
        options = [each for each in self.params if isinstance(each, TyperOption)]
        single = [each for each in options if not (each.multiple or each.is_flag)]
        # A first reading, in which these options keep every value.
        for option in single:
            option.multiple = True
        try:
            given, _, _ = self.make_parser(ctx).parse_args(list(args))
        finally:
            for option in single:
                option.multiple = False
        for option in single:
            values = [f"'{value}'" for value in dict.fromkeys(given.get(option.name or "", ()))]
            if len(values) > 1 and not ctx.resilient_parsing:
                raise UsageError(f"{option.opts[0]} takes one value, but was given {' and '.join(values)}.")
        return super().parse_args(ctx, args)


def _converted(parameter: Any, annotation: Any, checked: Callable[[Any, Any], Any], ctx: Any, value: Any) -> Any:
    """Defaults, text, paths and formats need none of typer's checks, which take a tenth of a second to import."""
    if not parameter.required and value in (parameter.default, ()):
        return parameter.default
    kind = get_args(annotation)[0]
    if value and kind in (str, str | None, list[str], list[str] | None):
        return value
    if value and kind in (Path, Path | None):
        return Path(value)
    if kind == Format | None and value in list(Format):
        return Format(value)
    return checked(ctx, value)
