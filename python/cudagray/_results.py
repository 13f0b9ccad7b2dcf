"""What a step has measured, as a table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._operations import Operation
from ._warnings import warn

Columns = list[tuple[str, str, Any]]
Reading = tuple[int, int, Columns]  # of one frame, from _native.Chain.results


class Results(dict[str, NDArray[Any]]):
    """A NumPy array for each column, which pandas.DataFrame takes as it is.

    A column of arrays, such as histograms, holds objects: a NumPy array for each row.

    The results of a stack start with the column "frame". `count` is how many rows there would be
    if no list were cut: a number for a frame, and an array with one for each frame of a stack.
    """

    __module__ = "cudagray"
    count: Any


def _array(dtype: str, values: Any) -> NDArray[Any]:
    if dtype == "O":
        arrays = np.empty(len(values), object)  # np.array would make a matrix of equal lengths
        for index, row in enumerate(values):
            arrays[index] = _array(*row)
        return arrays
    return np.array(values, str) if dtype == "U" else np.frombuffer(values, dtype)


def _extend(columns: Columns, more: Columns) -> Columns:
    if columns and [name for name, _, _ in columns] != [name for name, _, _ in more]:
        raise ValueError("the columns changed in the middle of a stack: set them between calls")
    for (_, _, values), (_, _, further) in zip(columns, more):
        values.extend(further)
    return columns or more


def joined(first: Reading, second: Reading) -> Reading:
    return first[0] + second[0], first[1] + second[1], _extend(first[2], second[2])


def _warn_if_cut(operation: Operation, rows: int, count: int) -> None:
    """A limit other than the default is one that the caller knows of."""
    for word, parameter in operation.parameters.items():
        if word.startswith("max_") and 0 < parameter["default"] == rows:
            warn(f"gray{operation.name}: only {rows} of {count} are listed: raise {word} for all")


def of_frame(operation: Operation, reading: Reading) -> Results:
    rows, count, columns = reading
    results = Results({name: _array(dtype, values) for name, dtype, values in columns})
    results.count = count
    if rows < count:
        _warn_if_cut(operation, rows, count)
    return results


def of_nothing(reading: Reading) -> Results:
    """The columns of a reading, with no rows."""
    results = Results({name: _array(dtype, values[:0]) for name, dtype, values in reading[2]})
    results.count = 0
    return results


class Gatherer:
    """Joins the readings of a stack's frames."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.rows: list[int] = []
        self.counts: list[int] = []
        self.columns: Columns = []

    def add(self, reading: Reading) -> None:
        rows, count, columns = reading
        self.rows.append(rows)
        self.counts.append(count)
        self.columns = _extend(self.columns, columns)

    def results(self, model: Reading, empty: int = 0) -> Results:
        """`model` gives the columns if no frame has. `empty` frames were left out for having no
        pixels."""
        rows, counts = (np.array(it + [0] * empty, np.int64) for it in (self.rows, self.counts))
        columns = {name: _array(dtype, values) for name, dtype, values in self.columns}
        frames = np.repeat(np.arange(len(rows)), rows)
        results = Results(frame=frames, **(columns or of_nothing(model)))
        results.count = counts
        if (rows < counts).any():
            worst = np.argmax(counts - rows)
            _warn_if_cut(self.operation, int(rows[worst]), int(counts[worst]))
        return results
