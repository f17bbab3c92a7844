"""The options that commands share, stated once.

A command's first parameter is a `Call`, which its decorator builds from those options.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from warphouse import settings
from warphouse.cli import completion
from warphouse.cli.output import Format, Output, ProgressBar, to_stderr
from warphouse.errors import UsageError
from warphouse.options import Metric, ReadOptions

if TYPE_CHECKING:
    from warphouse.api import PlainWarehouse, Warehouse

Run = Annotated[
    str, typer.Argument(help="A stored run, a path, or - for standard input.", autocompletion=completion.runs)
]
Base = Annotated[str, typer.Argument(help="The run or path to compare against.", autocompletion=completion.runs)]
New = Annotated[str, typer.Argument(help="The run or path to judge.", autocompletion=completion.runs)]
Runs = Annotated[list[str] | None, typer.Argument(help="Stored runs or paths.", autocompletion=completion.runs)]
Limit = Annotated[int | None, typer.Option("--limit", "-n", min=0, help="Show at most this many rows.")]
Margin = Annotated[
    str | None,
    typer.Option(metavar="PERCENT", help=f"Changes within this are the same. [default: {settings.MARGIN:.0%}]"),
]

_WAREHOUSE = {
    "db": (Path | None, None, typer.Option(help=f"The warehouse. [default: $WARPHOUSE_DB or {settings.WAREHOUSE}]")),
    "wait": (
        float,
        settings.WAIT_SECONDS,
        typer.Option(min=0, metavar="SECONDS", help="How long to wait for a locked warehouse."),
    ),
}
_PRINTING = {
    "format": (
        Format | None,
        None,
        typer.Option(case_sensitive=False, help="[default: table, or by the suffix of -o]"),
    ),
    "output": (Path | None, None, typer.Option("--output", "-o", help="Write this file; also as .parquet.")),
    "raw": (bool, False, typer.Option("--raw", help="In CSV, do not guard text that a spreadsheet would run.")),
}
_JUDGING = {
    "settings": (Path | None, None, typer.Option(help=f"The settings. [default: the nearest {settings.FILE_NAME}]")),
    "no_settings": (bool, False, typer.Option("--no-settings", help=f"Follow no {settings.FILE_NAME}.")),
}
_READING = {
    "reader": (str | None, None, typer.Option(help="Read files as this format, whatever they look like.")),
    "encoding": (str | None, None, typer.Option(help="The files' text encoding, where it is not detected.")),
    "hardware": (str | None, None, typer.Option(help="The GPU of power files whose names do not say.")),
    "decimal_comma": (
        bool | None,
        None,
        typer.Option("--decimal-comma/--decimal-point", help="The decimal mark, where the numbers do not show it."),
    ),
    "step": (str | None, None, typer.Option(metavar="REGEX", help="The ranges of a trace that are its steps.")),
    "keys": (list[str] | None, None, typer.Option("--key", metavar="A,B", help="A wide table's naming columns.")),
    "metric": (
        list[str] | None,
        None,
        typer.Option(metavar="NAME:UNIT:BETTER", help="A wide table's measure; repeatable."),
    ),
    "stddev": (
        list[str] | None,
        None,
        typer.Option(metavar="[METRIC=]COLUMN", help="A table's column of standard deviations; repeatable."),
    ),
    "count": (str | None, None, typer.Option(metavar="COLUMN|N", help="How many samples each such row stands for.")),
}


@dataclass(frozen=True)
class Call:
    options: Mapping[str, Any]
    output: Output
    progress: ProgressBar

    def plain(self) -> "PlainWarehouse":
        from warphouse.api import PlainWarehouse

        return PlainWarehouse(self.options["db"], **self._arguments())

    def warehouse(self) -> "Warehouse | PlainWarehouse":
        """One whose results `output.rows` can write."""
        from warphouse.api import Warehouse

        return Warehouse(self.options["db"], **self._arguments()) if self.output.is_parquet else self.plain()

    def notice(self, message: str) -> None:
        self.progress.stop()
        to_stderr(f"notice: {message}")

    def _arguments(self) -> dict[str, Any]:
        if self.options.get("no_settings") and self.options["settings"]:
            raise UsageError("give --settings or --no-settings, not both.")
        given = {name: self.options[name] for name in _READING if self.options.get(name) is not None}
        keys, metrics, stddevs = (words(given.pop(name, None)) for name in ("keys", "metric", "stddev"))
        reading = ReadOptions(keys=keys, metrics=metrics, stddevs=stddevs, **given)
        return {
            "wait": self.options["wait"],
            "notify": self.notice,
            "reading": reading,
            "progress": self.progress.update,
            "protected": self.output.protected,
            "settings": False if self.options.get("no_settings") else self.options.get("settings"),
        }


class _Command(TyperCommand):
    """Refuses two values for an option that takes one, of which the parser would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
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


def group(summary: str | None = None, *, add_completion: bool = False) -> typer.Typer:
    # Plain help starts three times as fast as rich help.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=add_completion,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def command(
    app: typer.Typer, example: str, *, prints_rows: bool = True, reads_files: bool = True, judges: bool = False
) -> Callable[[Callable[..., None]], None]:
    """A command that `judges` cases, as any with a margin does, follows the settings file."""

    def register(function: Callable[..., None]) -> None:
        _, *own = inspect.signature(function).parameters.values()
        offered = {
            **(_JUDGING if judges or any(each.name == "margin" for each in own) else {}),
            **(_PRINTING if prints_rows else {}),
            **_WAREHOUSE,
            **(_READING if reads_files else {}),
        }
        shared = {name: option for name, option in offered.items() if all(name != each.name for each in own)}

        def run(**given: Any) -> None:
            options = {name: given.pop(name) for name in shared}
            # Beside --key, a command's own --metric also describes the table's column.
            if options.get("keys") and (metric := given.get("metric")):
                options["metric"] = [metric] if isinstance(metric, str) else metric
                names = [Metric.parse(text).name for text in words(options["metric"])]
                given["metric"] = names[0] if isinstance(metric, str) else names
            progress = ProgressBar()
            output = Output(options.get("format"), options.get("output"), options.get("raw", False), progress.stop)
            try:
                function(Call(options, output, progress), **given)
            finally:
                progress.stop()

        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])
            for name, (kind, default, option) in shared.items()
        ]
        run.__dict__["__signature__"] = inspect.Signature([*own, *added])
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        examples = "".join(f"\n  warphouse {line}" for line in example.splitlines())
        name = function.__name__.rstrip("_").replace("_", "-")
        app.command(name, cls=_Command, help=inspect.getdoc(function), epilog=f"\b\nExample:{examples}")(run)

    return register


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    """Repeated KEY=VALUE options."""
    found: dict[str, str] = {}
    for text in given or []:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise UsageError(f"{option} takes KEY=VALUE, not '{text}'.")
        if found.setdefault(key, value) != value:
            raise UsageError(f"{option} gives '{key}' two values.")
    return found


def words(given: list[str] | None) -> list[str]:
    """An option that may be repeated, or hold a list separated by commas."""
    return [word.strip() for text in given or [] for word in text.split(",") if word.strip()]
