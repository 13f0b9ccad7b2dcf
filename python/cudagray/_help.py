"""The functions' signatures and help. The stubs and the reference use the same words."""

import inspect
import textwrap

from ._operations import Operation, Row


def input_of(operation: Operation) -> str:
    """The first argument's name, which a setting must not share."""
    return "stack" if "frames" in operation.parameters else "frames"


def settings_of(operation: Operation) -> dict[str, Row]:
    """A function's kept frame is its second array, which needs no label."""
    return {word: row for word, row in operation.parameters.items() if word != "with_"}


def call_keywords(operation: Operation) -> dict[str, str]:
    """Those that are not properties, with their help."""
    words = dict(operation.wishes)
    if not operation.measures:
        words["out"] = "An array of the same library to fill and return. It may be the input"
    if operation.columns and not operation.measures:
        words["results"] = "Return the results too, after the pixels"
    words["progress"] = "For a stack: True, False, or a function of the frames done and the total"
    return words


def default_of(parameter: Row) -> object:
    default = parameter["default"]
    return float(default) if parameter["kind"] == "real" else default


def values_of(parameter: Row) -> str:
    """The values that it takes, in words."""
    kind = parameter["kind"]
    if kind in ("choice", "set"):
        names = ", ".join(repr(option["name"]) for option in parameter["options"])
        return names if kind == "choice" else f"'none', or any of {names}, joined by +"
    if kind not in ("int", "real"):
        words = {"flag": "true or false", "picture": "picture file or array"}
        return words.get(kind, str(kind))
    is_open = parameter["saturates"] or parameter["most"] == 2**31 - 1
    end = "or more" if is_open else f"to {parameter['most']}"
    return f"{'integer' if kind == 'int' else 'real'}, {parameter['least']} {end}"


def type_of(column: Row) -> str:
    return f"{column['type']}{' array' * column['is_array']}"


def use_of(parameter: Row) -> str:
    """Which choices it belongs to, in words."""
    if not parameter["selector"]:
        return ""
    users = ", ".join(option["name"] for option in parameter["used_by"])
    implied = f" Alone, it picks {parameter['implies']}." if parameter["implies"] else ""
    return f" For {parameter['selector']} {users}.{implied}"


def signature(operation: Operation) -> inspect.Signature:
    defaults = {word: default_of(row) for word, row in settings_of(operation).items()}
    defaults |= {word: False if word == "results" else None for word in call_keywords(operation)}
    new = inspect.Parameter
    return inspect.Signature(
        [new(input_of(operation), new.POSITIONAL_ONLY)]
        + [new("other", new.POSITIONAL_ONLY, default=None)] * operation.takes_other
        + [new(word, new.KEYWORD_ONLY, default=value) for word, value in defaults.items()]
    )


def _entry(head: str, *texts: str) -> str:
    lines = (textwrap.fill(it, 84, initial_indent="    ", subsequent_indent="    ") for it in texts)
    return "\n".join([head, *lines])


def docstring(operation: Operation) -> str:
    lines = [f"{operation.summary}.", "", "Parameters", "----------"]
    lines.append(
        _entry(f"{input_of(operation)} : uint8 or uint16 array", "A frame, or a stack of them.")
    )
    if operation.takes_other:
        text = "The kept frame: one for all the frames, or a stack with one for each."
        text += " A number is value, and a row, floats or a path is image." * (
            "value" in operation.parameters
        )
        lines.append(_entry("other : uint8, uint16 or bool array, optional", text))
    for word, row in settings_of(operation).items():
        options = (f"{it['name']}: {it['help']}." for it in row["options"] if it["help"])
        lines.append(_entry(f"{word} : {values_of(row)}", f"{row['help']}.{use_of(row)}", *options))
    lines += [_entry(word, f"{text}.") for word, text in call_keywords(operation).items()]
    if operation.columns:
        lines += ["", "Results", "-------"]
        lines += [
            _entry(f"{it['name']} : {type_of(it)}", f"{it['help']}.") for it in operation.columns
        ]
    return "\n".join(lines)
