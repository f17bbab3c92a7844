"""The options that commands share, stated once.

A command's first parameter is a `Call`, which its decorator builds from those options.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from warphouse import settings
from warphouse.cli import completion
from warphouse.cli.output import Format, Output, ProgressBar, to_stderr
from warphouse.cli.parsing import COMMON, CONTEXT, FOR_FILES, Command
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
Limit = Annotated[int | None, typer.Option("--limit", "-n", min=0, metavar="N", help="Show at most this many rows.")]
Margin = Annotated[
    str | None,
    typer.Option(
        metavar="PERCENT", help=f"A change smaller than this counts as none. [default: {settings.MARGIN:.0%}]"
    ),
]

_common = partial(typer.Option, rich_help_panel=COMMON)
_for_files = partial(typer.Option, rich_help_panel=FOR_FILES)

_WAREHOUSE = {
    "db": (
        Path | None,
        None,
        _common(metavar="FILE", help=f"The warehouse file. [default: $WARPHOUSE_DB or {settings.WAREHOUSE}]"),
    ),
    "wait": (
        float,
        settings.WAIT_SECONDS,
        _common(min=0, metavar="SECONDS", help="How long to wait while another command uses the warehouse."),
    ),
}
_PRINTING = {
    "format": (
        Format | None,
        None,
        _common(
            case_sensitive=False,
            help="Print as table, csv, json, markdown or latex. [default: table, or what -o ends in]",
        ),
    ),
    "output": (
        Path | None,
        None,
        _common("--output", "-o", metavar="FILE", help="Write to this .txt, .csv, .json, .md, .tex or .parquet file."),
    ),
    "raw": (
        bool,
        False,
        _common("--raw", help="In CSV, put no apostrophe before text that a spreadsheet would run as a formula."),
    ),
}
_JUDGING = {
    "settings": (
        Path | None,
        None,
        _common(
            metavar="FILE", help=f"The file of rules for judging cases. [default: the nearest {settings.FILE_NAME}]"
        ),
    ),
    "no_settings": (bool, False, _common("--no-settings", help=f"Follow no {settings.FILE_NAME}.")),
}
_READING = {
    "reader": (str | None, None, _for_files(help="Read files as this format, such as ncu, whatever they look like.")),
    "encoding": (
        str | None,
        None,
        _for_files(help="The files' text encoding, such as cp1252, where it is not detected."),
    ),
    "hardware": (str | None, None, _for_files(metavar="GPU", help="The GPU of power files whose names do not say.")),
    "decimal_comma": (
        bool | None,
        None,
        _for_files("--decimal-comma/--decimal-point", help="The decimal mark, where the numbers do not show it."),
    ),
    "step": (str | None, None, _for_files(metavar="REGEX", help="The names of the ranges that are a trace's steps.")),
    "keys": (
        list[str] | None,
        None,
        _for_files("--key", metavar="A,B", help="In a table of your own, the columns that say what was measured."),
    ),
    "metric": (
        list[str] | None,
        None,
        _for_files(
            metavar="NAME:UNIT:BETTER",
            help="In a table of your own, a column of measurements, such as time:ms:lower; repeatable.",
        ),
    ),
    "stddev": (
        list[str] | None,
        None,
        _for_files(
            metavar="[METRIC=]COLUMN", help="In a table of means, the column of standard deviations; repeatable."
        ),
    ),
    "count": (
        str | None,
        None,
        _for_files(metavar="COLUMN|N", help="In a table of means, the number of samples behind each, or its column."),
    ),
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


def group(summary: str | None = None, *, add_completion: bool = False) -> typer.Typer:
    # Plain help starts three times as fast as rich help.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=add_completion,
        context_settings=CONTEXT,
    )


def command(
    app: typer.Typer, example: str, *, prints_rows: bool = True, reads_files: bool = True, judges: bool = False
) -> Callable[[Callable[..., None]], None]:
    """A command that `judges` cases, as any with a margin does, follows the settings file."""

    def register(function: Callable[..., None]) -> None:
        _, *declared = inspect.signature(function).parameters.values()
        # A parameter called `options` stands for those of the function in its annotation, and gets that function's result.
        gather = next((each.annotation.__metadata__[0] for each in declared if each.name == "options"), None)
        gathered = inspect.signature(gather).parameters if gather else {}
        own = [
            one.replace(kind=each.kind)
            for each in declared
            for one in (gathered.values() if each.name == "options" else [each])
        ]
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
            if gather:
                given["options"] = gather(**{name: given.pop(name) for name in gathered})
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
        epilog = f"\b\nExample:{examples}"
        app.command(name, cls=Command, context_settings=CONTEXT, help=inspect.getdoc(function), epilog=epilog)(run)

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
