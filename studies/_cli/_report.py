"""Write one HTML file on a study, a comparison or a model, which opens offline."""

from argparse import ArgumentParser, Namespace

import studies

from . import _options


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        metavar="STUDY_OR_COMPARISON_OR_MODEL",
        help="a model file, or a name from `esn list`; its start will do",
    )
    parser.add_argument("--out", default="report.html", metavar="FILE", help="default: report.html")
    _options.add_storage(parser)


def execute(options: Namespace) -> None:
    _options.check_out(options, [options.subject])

    from studies._reports._report import write_report

    with studies.Storage(options.storage) as storage:
        name = write_report(options.subject, options.out, storage)
    print(f"Wrote {options.out}, on {name}")
