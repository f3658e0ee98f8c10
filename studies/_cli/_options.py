"""Options that several commands share, and the library's objects that they stand for."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import processes
import studies

if TYPE_CHECKING:
    from studies._api._table import TableSource

_ADDRESSES = ("--storage", "--scheduler")


def public_command(arguments: Sequence[str]) -> str:
    """The command as typed, without the addresses, which may hold passwords."""
    pairs = zip(["", *arguments], arguments, strict=False)
    kept = [now for last, now in pairs if last not in _ADDRESSES and not now.startswith(_ADDRESSES)]
    return shlex.join(["esn", *kept])


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_storage(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--storage",
        metavar="PATH_OR_URL",
        help="SQLite file or PostgreSQL URL (default: optuna.db)",
    )


def add_protocol(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--protocol",
        choices=("tuned", "paper"),
        default="tuned",
        help="our best (default), or as published",
    )


def add_runner(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--timeout", type=float, metavar="SECONDS", help="stop searching after this long")
    add("--workers", type=int, metavar="W", help="how many cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="evaluate on this Dask cluster")
    add_storage(parser)
    add_json(parser)


def runner(options: Namespace) -> "studies.Runner":
    return studies.Runner(options.storage, options.workers, options.scheduler, options.timeout)


def add_search(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--sampler", choices=("cmaes", "ga", "random", "tpe"), help="default: cmaes")
    add("--seed", type=int, default=0, metavar="S", help="fixes everything random (default: 0)")
    add("--trials", type=int, metavar="N", help="the study's total; a larger one extends it")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="hold a parameter fixed")
    add("--range", action="append", default=[], metavar="NAME=LOW:HIGH[:log]", help="search here")
    add("--coefficients", type=int, metavar="C", help="evolve the reservoir, from C DCT terms")
    add("--family", metavar="A,B", help="of reservoir, trained and linear (default: all)")
    add("--max-weights", type=int, metavar="N", help="the most weights that the model may have")
    add_runner(parser)


def choices(options: Namespace) -> "studies.Choices":
    ranges = pairs_of("--range", options.range, "NAME=LOW:HIGH[:log]")
    return studies.Choices(
        sampler=options.sampler,
        seed=options.seed,
        trials=options.trials,
        coefficients=options.coefficients,
        family=options.family,
        max_weights=options.max_weights,
        set=pairs_of("--set", options.set, "NAME=VALUE"),
        range={name: ends.split(":") for name, ends in ranges.items()},
    )


def pairs_of(flag: str, given: Sequence[str], form: str) -> dict[str, str]:
    for text in given:
        if "=" not in text:
            raise ValueError(f"{flag} {text} lacks a value; write {flag} {form}.")
    return {name.strip(): value for name, value in (text.split("=", 1) for text in given)}


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    add("--batch", metavar="COL", help="the column that labels batches")
    add("--time", metavar="COL", help="the column of times or dates, or `none`")
    add("--missing", action="append", default=[], metavar="VALUE", help="a mark for no measurement")
    add("--exclude", action="append", default=[], metavar="FROM..TO", help="rows or times to omit")
    add("--resample", metavar="STEP", help="put the rows on a regular grid, such as 5min")
    add("--hold", action="append", default=[], metavar="A,B", help="inputs logged only on change")
    add("--no-hold", action="append", default=[], metavar="A,B", help="inputs with outages")
    add("--ignore-quality", action="store_true", help="keep values whose quality is bad")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, if ambiguous")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="the order in dates, if ambiguous")
    add("--sheet", help="a workbook's sheet, by name or number")
    add("--encoding", help="the text encoding, if it is misread")


def reading(options: Namespace) -> dict[str, Any]:
    """The arguments of `processes.read` that `add_reading` gives."""
    given = vars(options)
    form = {name: given[name] for name in ("decimal", "date_order", "sheet", "encoding")}
    names = ("batch", "time", "missing", "exclude", "resample", "hold", "no_hold", "ignore_quality")
    plain = {name: given[name] for name in names}
    return plain | {"table_format": processes.TableFormat(**form)}


def add_later_data(parser: ArgumentParser) -> None:
    """A saved model, and measured data that it has not seen."""
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument("files", nargs="+", metavar="FILE", help="the inputs and measured outputs")
    add_reading(parser)
    add_json(parser)


def add_table(parser: ArgumentParser, *, required: bool = True) -> None:
    add = parser.add_argument_group("what to model").add_argument
    add("--inputs", action="append", metavar="A,B", help="columns that drive; none for a series")
    add("--outputs", action="append", metavar="Y,Z", required=required, help="columns to predict")
    add("--test", action="append", metavar="FILE", help="unseen data (default: the last fifth)")
    add("--horizon", type=int, metavar="N", help="the length of the free runs that are scored")
    add("--use-measured", action="store_true", help="tune a soft sensor, fed each measurement")
    add("--open-loop", action="store_true", help="no controller computed an input from an output")
    add("--keep-outliers", action="store_true", help="take spikes and a start-up for real")
    add_reading(parser)


def table(files: Sequence[str], options: Namespace) -> "TableSource":
    from studies._api._table import TableSource

    names = ("inputs", "outputs", "test", "horizon", "use_measured", "open_loop", "keep_outliers")
    return TableSource(
        data=list(files), **{n: getattr(options, n) for n in names}, **reading(options)
    )


def check_out(options: Namespace, inputs: Iterable[Any] = ()) -> None:
    """Refuse an --out that cannot be written, or would replace an input or a database."""
    from studies._api._destination import check_destination

    if options.out is not None:
        location = getattr(options, "storage", None)
        database = location and studies.Storage(location).database.path
        check_destination(options.out, inputs, database)
