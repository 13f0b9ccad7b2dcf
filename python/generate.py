#!/usr/bin/env python3
"""Writes the type stubs and docs/reference.md from the built module's operations."""

import argparse
import json
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
sys.path.remove(str(SOURCE / "python"))  # the package there lacks its compiled part

from cudagray import _help  # noqa: E402
from cudagray._operations import OPERATIONS, STANDALONE, Operation, Row, keyword_of  # noqa: E402

COMMAND = "meson compile -C build reference"

# Stubs

STUB_HEAD = f"""\
# Made by `{COMMAND}`.
import os
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from ._chain import Chain as Chain
from ._functions import clear_cache as clear_cache
from ._native import CudaError as CudaError
from ._progress import Progress as _Progress
from ._results import Results as Results
from ._warnings import GrayWarning as GrayWarning

__version__: str

_Array = TypeVar("_Array")
_Int: TypeAlias = int | np.integer[Any]
_Real: TypeAlias = float | np.integer[Any] | np.floating[Any]
_Flag: TypeAlias = bool | np.bool_
_Path: TypeAlias = str | bytes | os.PathLike[Any]
"""

TYPES = {
    "int": "_Int",
    "real": "_Real",
    "flag": "_Flag",
    "set": "str | list[str] | tuple[str, ...] | set[str]",
    "text": "_Path | ArrayLike",
    "picture": "_Path | ArrayLike",
    "file": "_Path",
}
KEYWORD_TYPES = {"dtype": "Any", "format": "str | None", "out": "Any", "progress": "_Progress"}


def type_of(parameter: Row) -> str:
    if parameter["kind"] == "choice":
        return f"Literal{json.dumps([option['name'] for option in parameter['options']])}"
    return TYPES.get(parameter["kind"], "Any")


def declaration(operation: Operation, results: bool) -> str:
    """`results` come beside pixels. One that measures gives those with output="selected"."""
    gives_pixels = results or not operation.measures
    lines = [f"{_help.input_of(operation)}: {'_Array' if gives_pixels else 'object'}"]
    lines += ["other: object = None"] * operation.takes_other + ["/", "*"]
    for word, row in _help.settings_of(operation).items():
        default = _help.default_of(row)
        shown = json.dumps(default) if isinstance(default, str) else default
        if operation.measures and word == "output":
            kind = '"selected"]' if results else f"{shown}] | None = {shown}"
            lines.append(f"output: Literal[{kind}")
        else:
            lines.append(f"{word}: {type_of(row)} | None = {shown}")
    for word in _help.call_keywords(operation):
        if word == "results":
            lines.append("results: Literal[True]" if results else "results: Literal[False] = False")
        else:
            lines.append(f"{word}: {KEYWORD_TYPES.get(word, '_Int | None')} = None")
    returned = "_Array" if gives_pixels else "Results"
    returned = f"tuple[{returned}, Results]" if results else returned
    body = "".join(f"    {line},\n" for line in lines)
    name = keyword_of(operation.name)
    return f'def {name}(\n{body}) -> {returned}:\n    """{operation.summary}."""\n'


def stubs() -> str:
    parts = [STUB_HEAD]
    for operation in STANDALONE.values():
        selects = operation.measures and "output" in operation.parameters
        if selects or "results" in _help.call_keywords(operation):
            parts += ["@overload\n" + declaration(operation, results) for results in (False, True)]
        else:
            parts.append(declaration(operation, False))
    return "\n".join(parts)


# The reference

REFERENCE_HEAD = f"""\
<!-- Made by `{COMMAND}`. -->
# Reference

Each operation is a GStreamer element, a step of a chain in C or Python, and a Python function. In
Python a property's dashes are underscores. [Elements](elements.md) says what the results are, and
covers `grayfromyuv` and `graytoyuv`, which only pipelines have.
"""

OUTPUTS = {
    "same": "The output has the input's depth.",
    "same-or-8": "The output has the input's depth, or 8 bits if they are asked for.",
    "either": "The output has the input's depth, or the other if it is asked for.",
    "16": "The output has 16 bits.",
    "8-or-16": "The output has 8 bits, or 16 if they are asked for.",
    "any": "The output has the input's depth, or the type and channels that are asked for.",
    "color": "The output is RGB, or another colour format if it is asked for.",
}


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    cells = ((cell.replace("|", "\\|").replace("__", "\\_\\_") for cell in it) for it in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def property_row(row: Row) -> list[str]:
    default = row["default"]
    shown = "unset" if default is None else "`" + json.dumps(default).strip('"') + "`"
    meaning = f"{row['help']}.{_help.use_of(row)}"
    meaning += " It is read at the start." * row["start_only"]
    meaning += " Only in pipelines." * row["pipelines_only"]
    meaning += "".join(f"<br>`{it['name']}`: {it['help']}." for it in row["options"] if it["help"])
    return [f"`{row['name']}`", _help.values_of(row).replace("'", "`"), shown, meaning]


def properties(rows: list[Row]) -> str:
    return table(["Property", "Values", "Default", "Meaning"], list(map(property_row, rows)))


def section(operation: Operation, common: list[Row]) -> list[str]:
    described = operation.described
    facts = [f"{operation.summary}."]
    facts.append("Frames pass unchanged." if operation.measures else OUTPUTS[described["outputs"]])
    facts += ["Its size is whatever is asked for."] * described["resizes"]
    facts += ["Its size follows from its settings."] * described["sets_size"]
    words = ", ".join(f"`{word}`" for word in _help.call_keywords(operation))
    if operation.name in STANDALONE:
        name = keyword_of(operation.name)
        facts.append(f"In Python it is `cudagray.{name}`, which adds {words}.")
        facts += ["A second array is its kept frame."] * operation.takes_other
    else:
        facts.append("In Python it is a step of a `Chain`.")
    parts = [f"## gray{operation.name}\n", "\n".join(facts) + "\n"]
    parts.append(properties([row for row in described["parameters"] if row not in common]))
    if operation.columns:
        rows = [
            [f"`{it['name']}`", _help.type_of(it), f"{it['help']}."] for it in operation.columns
        ]
        parts.append(table(["Result", "Type", "Meaning"], rows))
    return parts


def reference() -> str:
    operations = sorted(OPERATIONS.values(), key=lambda operation: operation.name)
    tables = [operation.described["parameters"] for operation in operations]
    common = [row for row in tables[0] if all(row in rows for rows in tables)]
    contents = [[f"[gray{it.name}](#gray{it.name})", f"{it.summary}."] for it in operations]
    parts = [REFERENCE_HEAD, table(["Element", "Job"], contents)]
    parts += ["## Every element\n", properties(common)]
    for operation in operations:
        parts += section(operation, common)
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    checks = parser.parse_args().check
    for name, text in ("python/cudagray/__init__.pyi", stubs()), ("docs/reference.md", reference()):
        if not checks:
            (SOURCE / name).write_text(text, "utf-8")
        elif (SOURCE / name).read_text("utf-8") != text:
            sys.exit(f"{name} is out of date. Run `{COMMAND}`.")


if __name__ == "__main__":
    main()
