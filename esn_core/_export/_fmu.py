"""An FMI 2.0 co-simulation unit around the exported C."""

import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
import zipfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from .._types import Array
from ._c import CSource
from ._names import distinct, printable

# By `sys.platform`: the standard's name for it, and the suffix of a shared library.
_PLATFORMS = {"win32": ("win", "dll"), "darwin": ("darwin", "dylib")}
_FLAGS = ("-std=c99", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-DESN_OWN_FMI_TYPES")


def fmu(source: CSource) -> tuple[bytes, list[str]]:
    """Return the archive, and sentences on it. It has a binary if there is a C compiler."""
    model, main = source.model, f"{source.name}_fmu.c"
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(source.files.values()))}}}"
    typical = model.scaling.restore(np.zeros(len(model.scaling.centre)))
    sources = source.files | {
        main: source.fill("fmu.c", guid=guid, start_values=source.numbers(typical)),
        "fmi-types.h": source.fill("fmi_types.h"),
    }
    entries = {"modelDescription.xml": _description(source, guid, main, typical)}
    entries |= {f"sources/{name}": text.encode() for name, text in sources.items()}
    system, suffix = _PLATFORMS.get(sys.platform, ("linux", "so"))
    platform = f"{system}{64 if sys.maxsize > 2**32 else 32}"
    if (binary := _compiled(sources, main, suffix)) is None:
        note = "No C compiler was found, so it holds only sources; set CC to add a binary."
    else:
        entries[f"binaries/{platform}/{source.name}.{suffix}"] = binary
        note = f"It holds a binary for {platform}, and sources that build on other systems."
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            entry = zipfile.ZipInfo(name)  # undated, so that the same model gives the same file
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue(), [*source.costs, note]


def _compiled(sources: dict[str, str], main: str, suffix: str) -> bytes | None:
    compiler = shlex.split(os.environ.get("CC") or ("gcc" if os.name == "nt" else "cc"))
    if not shutil.which(compiler[0]):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, "utf-8")
        binary = Path(folder, f"unit.{suffix}")
        command = [*compiler, *_FLAGS, str(Path(folder, main)), "-o", str(binary), "-lm"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise ValueError(
                f"{compiler[0]} could not build the FMU's binary; set CC to gcc or clang. "
                f"It said: {done.stderr.strip()}"
            )
        return binary.read_bytes()


def _description(source: CSource, guid: str, main: str, typical: Array) -> bytes:
    model = source.model
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=source.name,
        guid=guid,
        description="A model fitted from a log. Its intervals are left out.",
        generationTool="esn-studies",
        variableNamingConvention="flat",
    )
    abilities = (
        "canHandleVariableCommunicationStepSize",
        "canNotUseMemoryManagementFunctions",
        "canGetAndSetFMUstate",
        "canSerializeFMUstate",
    )
    unit = SubElement(root, "CoSimulation", dict.fromkeys(abilities, "true"))
    unit.set("modelIdentifier", source.name)
    SubElement(SubElement(unit, "SourceFiles"), "File", name=main)
    variables = _variables(source, typical)
    if units := {name for real in variables.iter("Real") if (name := real.get("unit"))}:
        SubElement(root, "UnitDefinitions").extend([Element("Unit", name=u) for u in sorted(units)])
    step = float(model.info.get("sample_time") or 1)
    SubElement(root, "DefaultExperiment", startTime="0", stepSize=repr(step))
    root.append(variables)
    structure = SubElement(root, "ModelStructure")
    outputs, initial = SubElement(structure, "Outputs"), SubElement(structure, "InitialUnknowns")
    for index, variable in enumerate(variables, 1):
        if variable.get("causality") == "output":
            SubElement(outputs, "Unknown", index=str(index), dependencies="")
            SubElement(initial, "Unknown", index=str(index))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True)


def _variables(source: CSource, typical: Array) -> Element:
    """The columns, then each output's measurement and its switch, then the flag."""
    model, variables = source.model, Element("ModelVariables")
    (inputs, outputs), units = model.column_names, model.info.get("units", {})

    def add(name: str, reference: int, causality: str, text: str, value: Element) -> None:
        attributes = {"valueReference": str(reference), "causality": causality, "description": text}
        if value.tag == "Boolean":
            attributes["variability"] = "discrete"
        SubElement(variables, "ScalarVariable", {"name": name} | attributes).append(value)

    def real(column: int, *, start: bool) -> Element:
        unit = units.get((inputs + outputs)[column])
        value = Element("Real", {"unit": printable(unit)} if unit else {})
        if start:
            value.set("start", repr(float(typical[column])))
        return value

    for k, name in enumerate(inputs + outputs):
        seen = f"Seen from {model.scaling.low[k]:.6g} to {model.scaling.high[k]:.6g}"
        if k < len(inputs):
            add(name, k, "input", seen, real(k, start=True))
        else:
            add(name, k + len(outputs), "output", seen, real(k, start=False))
    for k, name in enumerate(outputs):
        column, switch = len(inputs) + k, Element("Boolean", start="false")
        add(f"{name}_measured", column, "input", "Corrects later rows", real(column, start=True))
        add(f"{name}_is_measured", k, "input", "Whether to use the measurement", switch)
    add("diverged", len(outputs), "local", "The run was held at a limit", Element("Boolean"))
    names = distinct(printable(variable.attrib["name"]) or "column" for variable in variables)
    for variable, name in zip(variables, names, strict=True):
        variable.set("name", name)
    return variables
