"""dpcount release"""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from dpcount.cli import options
from dpcount.cli.output import print_json, progress_bar


def _text(help: str, metavar: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=help, metavar=metavar)


def release(
    file: Annotated[Path, typer.Argument(help="CSV or Parquet, one row for each event.")],
    time: Annotated[str, _text("The column of event times.", "COLUMN")],
    every: Annotated[str, _text("A bucket's length: 15min, 1h, 1d, 1w, 1mo.", "LENGTH")],
    start: Annotated[str, _text("Where the first bucket begins: 2024-01-01.", "TIME")],
    end: Annotated[str, _text("Where the last bucket ends, exclusive.", "TIME")],
    state: Annotated[Path, _text("The secret record of this release. Keep it.", "FILE")],
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    rho: options.Rho = None,
    out: Annotated[Path | None, _text("Write the table here, not to stdout.", "FILE")] = None,
    plot: Annotated[Path | None, _text("Draw the table: .png, .pdf or .svg.", "FILE")] = None,
    until: Annotated[
        str | None, _text("The file is complete through this time; by default, --end.", "TIME")
    ] = None,
    timezone: Annotated[str, _text("For days, and for times with no offset.", "ZONE")] = "UTC",
    date_format: Annotated[str | None, _text("Such as '%d/%m/%Y %H:%M'.", "FORMAT")] = None,
    encoding: Annotated[str, _text("The CSV file's encoding.", "NAME")] = "utf-8",
    by: Annotated[str | None, _text("Count each group of this column.", "COLUMN")] = None,
    groups: Annotated[str, _text("The groups to count.", "A,B,C")] = "",
    person: Annotated[str | None, _text("Protect persons, not rows.", "COLUMN")] = None,
    cap: Annotated[int | None, options.size_option("The most rows counted for a person.")] = None,
    monotone: Annotated[bool, typer.Option("--monotone", help="Never let a count fall.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be counted, and write nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Publish private running counts from a file of events."""
    from dpcount.release import publish

    if epsilon is None and rho is None:
        raise ValueError("give a guarantee: --epsilon (with or without --delta) or --rho")
    if as_json and not out:
        raise ValueError("--json prints the summary, so the table needs --out")
    with progress_bar("releasing") as progress:
        report = publish(
            file,
            time=time,
            every=every,
            start=start,
            end=end,
            privacy=options.guarantee(epsilon, delta, None, rho),
            state=state,
            out=out,
            plot=plot,
            until=until,
            timezone=timezone,
            date_format=date_format,
            encoding=encoding,
            by=by,
            groups=next(csv.reader([" ".join(groups.splitlines())], skipinitialspace=True)),
            person=person,
            cap=cap,
            monotone=monotone,
            dry_run=dry_run,
            progress=progress,
        )
    if dry_run:
        return
    if as_json:
        print_json(report.summary)
        return
    if not out:
        sys.stdout.writelines(report.lines())
    print(_SUMMARY.format(**report.summary), file=sys.stdout if out else sys.stderr)


_SUMMARY = """\
published  {published} of {buckets} buckets ({new} new), through {through}
guarantee  {guarantee}, for all runs of this state together
protects   {protects}
noise      {noise}
intervals  each holds its true count with probability at least {confidence:.0%}"""
