"""The C library's description of its operations, and the keywords that follow from it."""

import difflib
import json
import keyword
from dataclasses import dataclass
from typing import Any

from . import _native

Row = dict[str, Any]  # a parameter or a column, as api/describe.c writes it

GRAY_DTYPES = ["uint8", "uint16"]
ALL_DTYPES = [*GRAY_DTYPES, "int16", "float32"]


def keyword_of(name: str) -> str:
    word = name.replace("-", "_")
    return word + "_" * keyword.iskeyword(word)


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    measures: bool  # it leaves the pixels as they are
    parameters: dict[str, Row]  # by keyword
    wishes: dict[str, str]  # the keywords that stand for caps, and their help
    columns: list[Row]
    described: Row

    @property
    def takes_other(self) -> bool:
        """Whether it can read a kept frame, which is a function's second array."""
        return "with_" in self.parameters

    @property
    def may_skip(self) -> bool:
        return "step" in self.parameters or self.name == "gate"

    @property
    def has_last_rows(self) -> bool:
        """Whether the end of a stream may add to its results."""
        return bool(self.described["has_last_rows"])

    def parameter(self, word: str) -> Row:
        if word in self.parameters:
            return self.parameters[word]
        known = [*self.parameters, *self.wishes]
        close = difflib.get_close_matches(word, self.parameters, 1)
        advice = f"did you mean {close[0]}?" if close else f"it has {', '.join(known)}"
        raise TypeError(f"gray{self.name} has no setting {word!r}: {advice}")


def _wishes(described: Row) -> dict[str, str]:
    wishes = {}
    if described["resizes"]:
        wishes["width"] = "The output's width. Given alone, it keeps the aspect ratio"
        wishes["height"] = "The output's height, likewise"
    dtypes = {
        "same-or-8": "The output's type: the input's, or uint8",
        "either": "The output's type, uint8 or uint16. Default: the input's",
        "8-or-16": "The output's type: uint8, or uint16",
        "any": "The output's type: the input's, or uint8, uint16, int16 or float32",
    }
    if described["outputs"] in dtypes:
        wishes["dtype"] = dtypes[described["outputs"]]
    if described["outputs"] == "any":
        wishes["channels"] = "The output's channels, 1 to 4. More than one make a last axis"
    if described["outputs"] == "color":
        wishes["format"] = "The last axis: RGB, or BGR, RGBA, BGRA, ARGB or ABGR"
    return wishes


def _operation(described: Row) -> Operation:
    rows = (row for row in described["parameters"] if not row["pipelines_only"])
    parameters = {keyword_of(row["name"]): row for row in rows}
    return Operation(
        name=described["name"],
        summary=described["summary"],
        measures=described["measures"],
        parameters=parameters,
        wishes={word: text for word, text in _wishes(described).items() if word not in parameters},
        columns=described["columns"],
        described=described,
    )


OPERATIONS = {row["name"]: _operation(row) for row in json.loads(_native.OPERATIONS)}
# The rest carry frames from one step of a chain to another, and do nothing alone.
STANDALONE = {name: it for name, it in OPERATIONS.items() if not it.described["keeping"]}
