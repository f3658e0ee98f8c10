"""A hash of data or code that is the same in every process, and changes when they do."""

import dataclasses
import dis
import hashlib
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Set
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_KNOWN_BY_NAME = ("esn_core", "processes", "studies", "optuna")


def fingerprint(value: Any) -> str:
    """Return a hash of arrays, tables, dataclasses and other data, nested in any way.

    A `Path` to a file counts with the file's contents.

    Raises:
        ValueError: If something in it has contents that cannot be seen, such as an open file.
    """
    return _Hasher(is_data=True).digest(value).hex()[:32]


def code_fingerprint(code: Any) -> str:
    """Return a hash of a function or object, with the code and values that it refers to.

    Comments and line numbers do not count. Installed libraries count by name, except the one
    that defines `code` itself.
    """
    origin = code.func if isinstance(code, partial) else code
    home = (getattr(origin, "__module__", None) or "").partition(".")[0]
    return _Hasher(is_data=False, home=home).digest(code).hex()[:32]


@cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return [Path(folder).resolve() for folder in folders]


def _is_installed(package: str) -> bool:
    if package == "__main__":
        return False
    module = sys.modules.get(package)
    spec = getattr(module, "__spec__", None) if module else importlib.util.find_spec(package)
    if spec is None:
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    return all(
        any(Path(str(place)).resolve().is_relative_to(folder) for folder in _library_folders())
        for place in places
    )


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield a function's instructions, and those of the functions nested in it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


class _Hasher:
    def __init__(self, *, is_data: bool, home: str = "") -> None:
        self._is_data, self._home = is_data, home
        self._known: dict[int, tuple[Any, bytes]] = {}  # holds the value, so its id stays its own

    def _is_library(self, module_name: str | None) -> bool:
        package = (module_name or "__main__").partition(".")[0]
        return package in _KNOWN_BY_NAME or (package != self._home and _is_installed(package))

    def digest(self, value: Any) -> bytes:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if value is None or type(value) in (bool, int, float, complex, str):
            return hashlib.sha256(ascii(value).encode()).digest()
        if type(value) is bytes:
            return hashlib.sha256(b"bytes " + value).digest()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"cycle"
            parts = b"".join(self.digest(part) for part in self._parts(value))
            self._known[id(value)] = value, hashlib.sha256(parts).digest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """Return the simpler values that make up this one."""
        if type(value) in (list, tuple):
            return ["sequence", *value]
        if isinstance(value, Mapping):
            return ["mapping", *value.items()]
        if isinstance(value, Set):
            return ["set", *sorted(self.digest(item) for item in value)]
        if type(value) in (np.ndarray, np.memmap):
            contents = value.tolist() if value.dtype.hasobject else value.tobytes()
            return ["array", str(value.dtype), value.shape, contents]
        if isinstance(value, Path) and self._is_data and value.is_file():
            with value.open("rb") as file:
                return ["file", hashlib.file_digest(file, "sha256").digest()]
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(value, pandas.DataFrame):
            return ["table", *value.items()]
        if pandas and isinstance(value, pandas.Series):
            return ["column", value.name, value.index, value.to_numpy()]
        if pandas and isinstance(value, pandas.Index):
            return ["index", list(value.names), value.to_numpy()]
        return self._code_parts(value) or self._object_parts(value)

    def _code_parts(self, value: Any) -> list[Any] | None:
        if isinstance(value, CodeType):
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            return [
                value.co_code,
                value.co_exceptiontable,
                value.co_consts,
                value.co_names,
                arguments,
            ]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, MethodType):
            return ["method", value.__func__, value.__self__]
        if isinstance(value, ModuleType):
            return ["module", value.__name__]
        if isinstance(value, property):
            return ["property", value.fget]
        if isinstance(value, cached_property):
            return ["property", value.func]
        if isinstance(value, type):
            return self._class_parts(value)
        if callable(value) and hasattr(value, "__wrapped__"):  # such as numba's jit, or a cache
            return ["wrapper", type(value), value.__wrapped__]
        return ["classmethod", value.__func__] if isinstance(value, classmethod) else None

    def _class_parts(self, kind: type) -> list[Any]:
        if self._is_library(kind.__module__):
            return ["class", kind.__module__.partition(".")[0], kind.__qualname__]
        members = {
            name: member
            for name, member in vars(kind).items()
            if inspect.isfunction(member) or not name.startswith(("__", "_abc_"))
        }
        return ["class", kind.__name__, kind.__bases__, members]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        closure = []
        for cell in function.__closure__ or ():
            try:
                closure.append(cell.cell_contents)
            except ValueError:  # a variable that is not assigned yet
                closure.append(None)
        if self._is_library(function.__globals__.get("__name__")):
            return ["function", function.__module__, function.__qualname__, closure]
        instructions = list(_instructions(function.__code__))
        loaded = {i.argval for i in instructions if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = [function.__globals__.get(name) for name in sorted(loaded)]
        used += self._imported_inside(function, instructions)
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items()]
        names = sorted({i.argval for i in instructions if i.opcode in dis.hasname})
        members = self._module_members([*used, *closure, *defaults], names)
        return ["function", function.__code__, defaults, closure, used, members, vars(function)]

    def _imported_inside(
        self, function: FunctionType, instructions: list[dis.Instruction]
    ) -> list[Any]:
        """Return the user's own modules that a function imports in its body."""
        modules = []
        plain = [i for i in instructions if i.opname != "EXTENDED_ARG"]
        for level, names, instruction in zip(plain, plain[1:], plain[2:], strict=False):
            if instruction.opname != "IMPORT_NAME":
                continue
            if level.argval or not self._is_library(instruction.argval):
                try:
                    modules.append(
                        __import__(
                            instruction.argval,
                            function.__globals__,
                            None,
                            names.argval,
                            level.argval,
                        )
                    )
                except ImportError:  # an optional import, which the function may never reach
                    continue
        return modules

    def _module_members(self, values: list[Any], names: list[str]) -> list[Any]:
        """Return what these names stand for in the user's own modules among the values."""
        members, seen, pending = [], set(), list(values)
        while pending:
            module = pending.pop()
            if isinstance(module, ModuleType) and not (
                module in seen or self._is_library(module.__name__)
            ):
                seen.add(module)
                found = [vars(module)[name] for name in names if name in vars(module)]
                members += found
                pending += found
        return members

    def _object_parts(self, value: Any) -> list[Any]:
        if dataclasses.is_dataclass(value):
            return [
                type(value),
                *((f.name, getattr(value, f.name)) for f in dataclasses.fields(value)),
            ]
        if isinstance(value, np.ufunc):
            return ["ufunc", value.__name__]
        try:
            recipe = value.__reduce_ex__(4)  # what pickle would need to make the object again
        except (TypeError, RuntimeError, NotImplementedError):  # such as a lock or an open file
            if self._is_data:
                raise ValueError(
                    f"The data holds a {type(value).__name__}, in which changes cannot be seen; "
                    "read it into an array or a table first."
                ) from None
            return [type(value)]
        if isinstance(recipe, str):
            return [type(value), recipe]
        return [type(value), *(list(p) if isinstance(p, Iterator) else p for p in recipe)]
