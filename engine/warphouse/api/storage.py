"""Methods that fill, list and query the warehouse."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace as with_changes
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, cast

from warphouse.analyses import catalog
from warphouse.api.base import Base, R, as_labels, many
from warphouse.api.workspace import with_latest
from warphouse.errors import UsageError, counted
from warphouse.ingest.frames import Frame, frame_arguments, is_frame
from warphouse.ingest.inputs import PathLike, arguments
from warphouse.ingest.request import Ingested, Outcome, time_before, utc
from warphouse.options import command_line
from warphouse.results import Query, Rows
from warphouse.store import descriptions, editing, runs, statements
from warphouse.store.session import Session


class Storage(Base[R]):
    def ingest(
        self,
        *paths: PathLike | Frame | Sequence[PathLike | Frame],
        run: str | None = None,
        labels: Mapping[str, str] | None = None,
        at: datetime | str | None = None,
        replace: bool = False,
        reader: str | None = None,
        encoding: str | None = None,
        hardware: str | None = None,
        decimal_comma: bool | None = None,
        key: str | Sequence[str] | None = None,
        metric: str | Sequence[str] | None = None,
        stddev: str | Sequence[str] | None = None,
        count: str | int | None = None,
        step: str | None = None,
        dry_run: bool = False,
        keep_going: bool = False,
        git: bool = False,
        repeats: str | None = None,
        spark: str | None = None,
        scratch: PathLike | None = None,
    ) -> R:
        """Load files, directories and data frames in one transaction, and give a row per file with its `status`.

        With `keep_going`, a file that cannot be read has the status `failed` and raises nothing. `key` and
        `metric` (as "time:ms:lower") name the columns of a wide table, and `stddev` (as "time=time_sd") and `count`
        those of a summary. `git` labels the runs with the `commit` and `branch` of the working directory's
        repository, unless `labels` has them. With `repeats`, each path is a further measurement of all or some of the
        cases of that stored run. With `spark`, the executors of that master read the files, and hand their rows over
        in the directory `scratch`.
        """
        from warphouse.parsing import encodings

        if spark is None:
            encodings.start_loading()
        if git:
            from warphouse.ingest.git import with_git_labels

            labels = with_git_labels(labels or {}, self._notify)
        given: dict[str, Any] = {
            "reader": reader,
            "encoding": encoding,
            "hardware": hardware,
            "decimal_comma": decimal_comma,
            "step": step,
            "keys": key and many(key),
            "metrics": metric and many(metric),
            "stddevs": stddev and many(stddev),
            "count": None if count is None else str(count),
        }
        request = with_changes(
            self._workspace.request,
            reading=with_changes(
                self._workspace.request.reading, **{name: v for name, v in given.items() if v is not None}
            ),
            run=run,
            labels=as_labels(labels),
            at=None if at is None else utc(at),
            replace=replace,
            keep_going=keep_going,
        )
        if not (flat := _inputs(paths)):
            raise UsageError("name at least one file or directory to ingest.")
        if scratch is not None and spark is None:
            raise UsageError("--scratch is where Spark's executors leave their rows. Give --spark too.")
        notices: list[str] = []

        def work(session: Session) -> R:
            from warphouse.ingest.loader import load
            from warphouse.ingest.repeating import load_repeats

            if repeats is None:
                loaded = load(session, found, request)
            else:
                (repeated,) = with_latest([repeats], runs.names(session))
                loaded = load_repeats(session, str(repeated), found, request)
            notices[:] = loaded.told(f"see {command_line(self.path, 'sql', 'FROM notices')}")
            return self._report(session, loaded.outcomes)

        frames, named = [each for each in flat if is_frame(each)], [each for each in flat if not is_frame(each)]
        with arguments(named, self.path) as files, frame_arguments(frames) as saved:
            found = [*files, *saved]
            if dry_run:
                from warphouse.ingest.loader import identify

                with Session() as session:
                    return self._report(session, list(identify(found, with_changes(request, run=repeats or run))))
            if repeats is not None:
                self._file.require()
            if spark is None:
                result = self._file.write(work)
            else:
                from warphouse.ingest.spark import reading

                asked = with_changes(request, takes_any_run=repeats is not None)
                with reading(found, asked, spark, scratch) as (read, folder):
                    request = with_changes(request, read_elsewhere=read)
                    result = self._file.write(work, lambda session: session.forbid_files(folder))
        for notice in notices:
            self._notify(notice)
        return result

    def _report(self, session: Session, outcomes: list[Outcome]) -> R:
        self._workspace.protected.extend([Path(outcome.path) for outcome in outcomes])
        result = self._deliver(session, catalog.outcomes(outcomes))
        if isinstance(result, Rows):  # The command sums the outcomes up.
            return cast(R, Ingested(result.names, result.values, result.shown, result.types, outcomes))
        return result

    def runs(self, *, labels: Mapping[str, str] | None = None) -> R:
        """The stored runs that have all of these labels, oldest first."""
        with self._file.reading() as session:
            listing = catalog.runs_named(runs.labelled(session, as_labels(labels))) if labels else catalog.RUNS
            return self._deliver(session, listing)

    def rename(self, old: str, new: str) -> None:
        """Give a run another name, which no run has yet."""
        self._file.require()
        self._file.write(lambda session: editing.rename(session, old, new))

    def label(
        self,
        run: str,
        labels: Mapping[str, str] | None = None,
        *,
        remove: str | Sequence[str] = (),
        at: datetime | str | None = None,
    ) -> R:
        """Set or `remove` labels of a run, or set the time `at` which it was measured; and give its row."""
        if not (labels or remove or at is not None):
            raise UsageError("give a label as KEY=VALUE, one to --remove, or a time with --at.")
        time = None if at is None else utc(at)

        def work(session: Session) -> tuple[list[str], R]:
            notices = editing.label(session, run, as_labels(labels), many(remove), time)
            return notices, self._deliver(session, catalog.runs_named([run]))

        self._file.require()
        notices, result = self._file.write(work)
        for notice in notices:
            self._notify(notice)
        return result

    def drop(
        self,
        run: str | Sequence[str] | None = None,
        *more: str,
        labels: Mapping[str, str] | None = None,
        older_than: timedelta | datetime | str | None = None,
        dry_run: bool = False,
    ) -> R:
        """Remove the runs that meet every condition, and give a row for each. `compact` then gives their space back.

        `older_than` is an age, such as "30d", or a time.
        """
        if run is None and not labels and older_than is None:
            raise UsageError("name the runs to drop, or choose them with --label or --older-than.")
        named = None if run is None else [*many(run), *more]
        before = None if older_than is None else time_before(older_than)

        def work(session: Session) -> R:
            names = editing.chosen(session, named, as_labels(labels), before)
            result = self._deliver(session, catalog.runs_named(names))
            if not dry_run:
                editing.drop(session, names)
            return result

        self._file.require()
        if not dry_run:
            return self._file.write(work)
        with self._file.reading() as session:
            return work(session)

    def sql(
        self,
        query: str,
        params: Mapping[str, Any] | None = None,
        *,
        write: bool = False,
        exact_types: bool = False,
        must_not_read: PathLike | None = None,
    ) -> R:
        """Run SQL with `$name` parameters, and give the rows of its last statement.

        This is the one method in which a query may read and write other files. With `write`, the statements may
        change the warehouse, and take effect together or not at all. With `exact_types`, DECIMAL and HUGEINT columns
        stay decimals. The call fails if the SQL opens the file `must_not_read`, which the caller means to overwrite.
        """

        def work(session: Session) -> R:
            with statements.as_users(session, must_not_read):
                *earlier, last = statements.split(session, query)
                results = [session.rows(Query(text, params or {}, is_users=True)) for text in earlier]
                if discarded := sum(map(statements.is_result, results)):
                    self._notify(
                        f"discarded the result of {counted(discarded, 'statement')}, as only the last one's is given. "
                        "Run each by itself, or join them with UNION ALL BY NAME"
                    )
                return self._deliver(session, Query(last, params or {}, is_users=True, exact_types=exact_types))

        if write:
            return self._file.write(work, prepare=lambda _: None)
        with self._file.reading(allow_files=True) as session:
            return work(session)

    def schema(self, view: str | None = None) -> R:
        """The public views, tables and macros with what a row is; or the columns of one."""
        with self._file.reading_or_empty() as session:
            return self._deliver(session, descriptions.describe(session, view))


def _inputs(given: Sequence[Any]) -> list[Any]:
    return [
        one for each in given for one in ([each] if isinstance(each, str | os.PathLike) or is_frame(each) else each)
    ]
