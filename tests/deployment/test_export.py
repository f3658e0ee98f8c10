"""The exports, run by their real consumers, against `Model.simulate`."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from core.test_kernels import SETTINGS, plant, train
from deployment.handmade import dense, models

import esn_core
from esn_core import Model, Scaling, export
from studies._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::esn_core.DivergenceWarning")
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wdouble-promotion"]
AWKWARD = ('a */ "b" /* ??/', "a b", "a_b", "A-B", "温度", "压力", "x\ny\u202e\\", "$name %s <&>")


def program(name):
    if not (shutil.which(name) or os.environ.get("ESN_REQUIRE_SERVICES")):
        pytest.skip(f"{name} is not installed")
    return name


def build(*arguments):
    subprocess.run([program("gcc"), *STRICT, "-O1", *map(str, arguments), "-lm"], check=True)


def library(name):
    return __import__(name) if os.environ.get("ESN_REQUIRE_SERVICES") else pytest.importorskip(name)


def c_runner(model):
    export(model, "unit", to="c")
    build("unit/unit.c", "unit/unit_test.c", "-o", "self_test")
    subprocess.run(["./self_test"], check=True)
    build("unit/unit.c", "-shared", "-fPIC", "-o", "unit.so")
    code = ctypes.CDLL(str(Path("unit.so").resolve()))

    def run(inputs, measured):
        state, outputs, flags = ctypes.create_string_buffer(10**5), np.empty(measured.shape), []
        code.unit_init(state)
        for rows in zip(inputs, measured, outputs, strict=True):
            flags.append(code.unit_step(state, *(row.ctypes for row in rows)))
        return outputs, np.array(flags) == 1

    return run


def instance(path):
    fmpy = library("fmpy")
    description = fmpy.read_model_description(path)
    unit = fmpy.instantiate_fmu(fmpy.extract(path, Path("unzipped").resolve()), description)
    return unit, {one.name: one.valueReference for one in description.modelVariables}


def fmu_runner(model):
    program("cc")
    export(model, "unit.fmu", to="fmu")
    (unit, places), (inputs, outputs) = instance("unit.fmu"), model.column_names

    def of(names, suffix=""):
        return [places[name + suffix] for name in names]

    def run(rows, measured):
        unit.reset()
        unit.setupExperiment(startTime=3.0)
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        found, flags = [], []
        for t, (u, y) in enumerate(zip(rows, measured, strict=True)):
            unit.setReal(of(inputs) + of(outputs, "_measured"), [*u, *np.nan_to_num(y)])
            unit.setBoolean(of(outputs, "_is_measured"), (~np.isnan(y)).tolist())
            unit.doStep(3.0 + t, 1.0)
            found.append(unit.getReal(of(outputs)))
            flags += unit.getBoolean(of(["diverged"]))
        return np.array(found), np.array(flags, bool)

    return run


def onnx_runner(model):
    onnx, runtime = library("onnx"), library("onnxruntime")
    export(model, "unit.onnx", to="onnx")
    onnx.checker.check_model("unit.onnx", full_check=True)
    session = runtime.InferenceSession("unit.onnx")

    def run(inputs, measured):
        """In three pieces, and with measurements only as far as there are any."""
        given, pieces = {}, []
        for rows in (slice(1), slice(1, 90), slice(90, None)):
            given["inputs"] = inputs[rows]
            given.pop("measured", None)
            if len(fed := np.flatnonzero(~np.isnan(measured[rows]).all(axis=1))):
                given["measured"] = measured[rows][: fed[-1] + 1]
            outputs, given["state"], flags = session.run(None, given)
            pieces.append((outputs, flags))
        return map(np.concatenate, zip(*pieces, strict=True))

    return run


@pytest.mark.parametrize("runner", [c_runner, fmu_runner, onnx_runner])
@pytest.mark.parametrize("kind", ["reservoir", "linear", "trained", "mixed", "series", "diverging"])
def test_an_export_computes_what_simulate_does(runner, kind):
    model, table = models()[kind], plant(200, seed=1)
    run, inputs = runner(model), table[:, : model.n_inputs].copy()
    for first, rows in [([0, 1], 0), ([], 30), ([0], 30), ([0, 1], 200)]:
        measured = table[:, 2:].copy()
        measured[rows:] = measured[10:15, 1] = measured[0, first] = np.nan
        expected = model.simulate(inputs, warmup=measured[:rows])
        outputs, flags = run(inputs, measured)
        spread = model.scaling.spread[-2:]
        np.testing.assert_allclose(outputs / spread, expected.outputs / spread, rtol=0, atol=1e-9)
        assert np.array_equal(flags, np.arange(200) >= (expected.diverged or 200))
        assert flags.any() == (kind == "diverging") or rows == 200


@pytest.fixture
def awkward():
    table = np.random.default_rng(0).normal(size=(50, len(AWKWARD)))
    info = {"units": dict.fromkeys(AWKWARD, "°C */ <"), "sample_time": 0.1}
    model = Model.of(dense(1, n_in=len(AWKWARD) - 2), Scaling.learn(table))
    return replace(model, inputs=AWKWARD[:-2], outputs=AWKWARD[-2:], info=info)


def test_names_stay_text_in_c(awkward):
    export(awkward, "2 tanks", to="c")
    Path("names.c").write_text(
        '#include <stdio.h>\n#include "2 tanks/model_2_tanks.h"\n'
        "const char *in[] = MODEL_2_TANKS_INPUT_NAMES, *out[] = MODEL_2_TANKS_OUTPUT_NAMES;\n"
        'int main(void) { for (int i = 0; i < 8; i++) printf("%s|", i < 6 ? in[i] : out[i - 6]); }'
    )
    build("names.c", "2 tanks/model_2_tanks.c", "-o", "names")
    assert tuple(subprocess.check_output("./names").decode().split("|")[:-1]) == AWKWARD


def test_names_stay_text_in_onnx(awkward):
    onnx = library("onnx")
    export(awkward, "a.onnx", to="onnx")
    facts = {one.key: json.loads(one.value) for one in onnx.load("a.onnx").metadata_props}
    assert (*facts["inputs"], *facts["outputs"]) == AWKWARD


def test_an_fmu_is_valid_and_does_not_depend_on_the_importers_step(awkward):
    fmpy = library("fmpy")
    from fmpy.validation import validate_fmu

    program("cc")
    export(awkward, "a.fmu", to="fmu")
    assert validate_fmu("a.fmu") == []
    variables = fmpy.read_model_description("a.fmu").modelVariables
    assert [one.name for one in variables[:6]] == list(AWKWARD[:6])
    assert variables[0].unit == "°C */ <"
    u = np.tile(awkward.scaling.centre[:6], (12, 1))
    u[:, 1], times = np.repeat([1.0, -1.0, 0.5], 4), np.array([0, 0.4, 0.4, 0.8, 0.8, 1.2])
    signal = np.rec.fromarrays([times, np.repeat(u[::4, 1], 2)], names=["time", "a b"])
    expected = awkward.predict(u)[:, 1]
    for step, rows in [(0.1, range(12)), (0.025, range(12)), (0.2, range(1, 12, 2))]:
        result = fmpy.simulate_fmu("a.fmu", stop_time=1.2, output_interval=step, input=signal)
        at = [np.abs(result["time"] - 0.1 * (row + 1)).argmin() for row in rows]
        np.testing.assert_allclose(result[AWKWARD[-1]][at], expected[rows], atol=1e-12)


def test_an_fmu_can_go_back_and_refuses_a_missing_input():
    program("cc")
    export(models()["mixed"], "unit.fmu", to="fmu")
    unit, places = instance("unit.fmu")
    unit.exitInitializationMode()
    unit.setReal([places["feed"]], [0.8])
    unit.doStep(0.0, 2.0)
    saved, ends = unit.serializeFMUstate(unit.getFMUstate()), []
    for _ in range(2):
        unit.doStep(2.0, 3.0)
        ends.append(unit.getReal([places["level"]]))
        unit.setFMUstate(unit.deSerializeFMUstate(saved))
    assert ends[0] == ends[1] != unit.getReal([places["level"]])
    unit.setReal([places["feed"]], [np.nan])
    with pytest.raises(Exception, match="fmi2DoStep failed"):
        unit.doStep(2.0, 1.0)


def test_without_a_compiler_an_fmu_holds_sources_that_fit_the_standards_headers(monkeypatch):
    headers = Path(library("fmpy").__file__).parent / "c-code"
    monkeypatch.setenv("CC", "no-such-compiler")
    assert "only sources" in " ".join(export(models()["series"], "unit.fmu", to="fmu").notes)
    with zipfile.ZipFile("unit.fmu") as archive:
        assert not any(name.startswith("binaries") for name in archive.namelist())
        archive.extractall()
    build("sources/unit_fmu.c", f"-I{headers}", "-shared", "-fPIC", "-o", "unit.so")


def test_the_self_test_passes_in_float_and_notices_a_wrong_weight():
    export(models()["mixed"], "unit", to="c", precision="float")
    build("unit/unit.c", "unit/unit_test.c", "-o", "good")
    source = Path("unit/unit.c")
    source.write_text(source.read_text().replace("w[-1] = 1;", "w[-1] = 1.01f;"))
    build("unit/unit.c", "unit/unit_test.c", "-o", "bad")
    assert [subprocess.run(f"./{name}").returncode for name in ("good", "bad")] == [0, 1]


def test_float_is_refused_where_it_would_be_another_model():
    model = models()["trained"]
    model = replace(model, scaling=replace(model.scaling, centre=np.array([0, 0, 1e7, 0])))
    with pytest.raises(ValueError, match="export it in double"):
        export(model, "unit", to="c", precision="float")
    assert not Path("unit").exists()


def test_the_c_builds_for_a_microcontroller_and_is_as_large_as_stated():
    notes = export(models()["mixed"], "unit", to="c", precision="float").notes
    compiler = [program("arm-none-eabi-gcc"), *STRICT, "-mcpu=cortex-m4", "-Os"]
    subprocess.run([*compiler, "-c", "unit/unit.c"], check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", "-A", "unit.o"], text=True).split()
    stated = int(notes[0].split()[2].replace(",", ""))
    assert int(sizes[sizes.index(".rodata") + 1]) == pytest.approx(stated, rel=0.02)


def test_the_command_replaces_only_its_own_files(capsys):
    models()["mixed"].save("m.esn")
    line = ["export", "m.esn", "--to", "c", "--out", "tank"]
    assert main(line) == main(line) == 0
    assert "Left out: the intervals" in capsys.readouterr().out
    Path("tank/tank.c").write_text("int mine;")
    assert main(line) == main([*line[:3], "fmu", "--out", "m.esn"]) == 2
    assert "not from an earlier export" in capsys.readouterr().err
    assert Path("tank/tank.c").read_text() == "int mine;"
    assert esn_core.load("m.esn").n_outputs == 2


def test_a_member_with_no_general_form_is_refused():
    training, data = train(SETTINGS[2], plant(100))
    with pytest.raises(ValueError, match="no general form"):
        export(Model.of(training.member(), data.scaling), "unit", to="c")


def test_exporting_imports_neither_optuna_nor_scikit_learn():
    models()["linear"].save("m.esn")
    code = (
        "import sys; from studies._cli import main;"
        "assert main('export m.esn --to c --out unit'.split()) == 0;"
        "assert not {'optuna', 'sklearn', 'onnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
