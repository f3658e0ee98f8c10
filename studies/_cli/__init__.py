"""The `esn` command. Each command's file imports what it needs only when it runs."""

import argparse
import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

import processes

from ._options import public_command

# In the order of `esn --help`. Each is a module here, with `add_options` and `execute`.
COMMANDS = (
    "fit",
    "predict",
    "describe",
    "validate",
    "update",
    "export",
    "run",
    "compare",
    "sweep",
    "simulate",
    "list",
    "delete",
    "report",
    "dashboard",
    "reproduce",
)

# Importing our libraries makes half a million lasting objects. With a full collection after every
# ten partial ones, Python would spend a tenth of a short command looking for garbage among them.
_RARELY = 1000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="esn",
        description="Tune echo state networks, and simulate a process far ahead.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}._{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(
            name, help=text.partition("\n")[0], description=text, allow_abbrev=False
        )
        module.add_options(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its status: 1 if a model fails, 2 for bad input, 130 if stopped."""
    if arguments is None:  # so this process is the command's own
        arguments = sys.argv[1:]
        gc.set_threshold(*gc.get_threshold()[:2], _RARELY)
        atexit.register(gc.freeze)  # or Python looks through them all again on its way out
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a column name's letters
        sys.stdout.reconfigure(errors="backslashreplace")  # as Python does for stderr
    parser = build_parser()
    options = parser.parse_args(arguments)
    if "execute" not in options:
        parser.print_help()
        return 0
    options.command = public_command(arguments)
    try:
        status = options.execute(options)
    except KeyboardInterrupt as interruption:
        print(str(interruption) or "Interrupted; the same command carries on.", file=sys.stderr)
        return 130
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"Error: {_explain(error)}", file=sys.stderr)
        return 2
    return status or 0


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory; use fewer workers, units or rows."
    return processes.as_flags(str(error))
