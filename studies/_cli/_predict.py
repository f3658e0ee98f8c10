"""Run a saved model over a table.

Writes a row per row of FILE, with intervals and a mark where the model extrapolates. Measured
outputs in the warm-up prime the model; later ones serve only to print its error. FILE is read with
the options that the model was fitted with.
"""

from argparse import ArgumentParser, Namespace

import esn_core
import processes

from . import _options
from ._printing import print_batches, print_errors, print_json, print_notes


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add("files", nargs="+", metavar="FILE", help="the inputs, and any measured outputs")
    add("--out", metavar="CSV", help="where to write the predictions")
    add(
        "--warmup", type=int, metavar="N", help="leading rows of each batch whose outputs are shown"
    )
    add("--steps", type=int, default=0, metavar="N", help="rows to forecast past the end of FILE")
    add("--use-measured", action="store_true", help="feed each measurement back after its row")
    add("--state", metavar="FILE", help="carry on from this file, skip its rows, and save to it")
    _options.add_reading(parser)
    _options.add_json(parser)


def execute(options: Namespace) -> None:
    from studies._api._prediction import predict_table
    from studies._api._reading import read_for
    from studies._api._schedule import open_sensor, predict_new_rows
    from studies._results._json import to_json

    _options.check_out(options, [options.model, *options.files])
    model = esn_core.load(options.model)
    reading = read_for(model, options.files, **_options.reading(options))
    how = {name: getattr(options, name) for name in ("warmup", "steps", "use_measured")}
    sensor = None if options.state is None else open_sensor(model, options.state, options.out)
    if sensor is None:
        prediction = predict_table(model, reading, **how)
    else:
        prediction = predict_new_rows(sensor, reading, **how)
    if options.out is not None:
        processes.write_table(prediction.frame, options.out)
    if sensor is not None:  # last, so that a job which fails does the same rows again
        sensor.save(options.state)
    summary, notes = prediction.summary, [*reading.notes, *prediction.notes]
    print_notes(notes)
    if options.json:
        print_json(to_json(summary) | {"notes": notes})
        return
    kind = "Fed each measurement (not a free run)" if options.use_measured else "Free run"
    print(f"{kind}: {summary.horizon} rows, after a warm-up of {summary.warmup}.")
    if summary.errors:
        held = (
            {"last measurement RMSE": summary.last_measurement} if summary.last_measurement else {}
        )
        print_errors(summary.errors, model.info.get("units", {}), held)
        print_batches(summary.batches)
    if options.out is not None:
        print(f"Wrote {summary.rows} rows to {options.out}")
