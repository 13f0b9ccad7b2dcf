"""Turns Python's values into what the C library reads. None of them is put in a description."""

import operator
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import dtype_name, is_torch_dtype, to_numpy
from ._operations import ALL_DTYPES, GRAY_DTYPES, Row


class Picture:
    """An array in place of a file. It compares by content, since its owner may change it."""

    def __init__(self, word: str, samples: NDArray[Any]) -> None:
        if samples.ndim not in (1, 2):
            advice = ": for a stack, pass its mean(axis=0)" * (samples.ndim == 3)
            raise ValueError(
                f"{word} has the shape {samples.shape}, not a frame's or row's{advice}"
            )
        self.samples = np.atleast_2d(samples)

    def __hash__(self) -> int:
        return hash(self.samples.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Picture) and np.array_equal(self.samples, other.samples)

    def keep(self) -> None:
        """Takes a copy of the caller's samples."""
        self.samples = np.array(self.samples, order="C")

    def export(self) -> object:
        known = self.samples.dtype.isnative and self.samples.dtype.name in ALL_DTYPES
        return np.ascontiguousarray(self.samples, None if known else np.float32).__array_struct__


Value = bytes | Picture | None


def encode(word: str, text: "str | bytes | os.PathLike[Any]") -> bytes:
    is_text = isinstance(text, str)
    data = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in data:
        raise ValueError(f"{word} holds a null {'character' if is_text else 'byte'}")
    return data


def _numbers(word: str, value: object) -> NDArray[Any]:
    try:
        numbers = to_numpy(value)
    except ValueError:
        raise ValueError(f"{word} has rows of different lengths") from None
    if numbers.dtype.kind not in "biuf":
        raise TypeError(f"{word} cannot be {value!r:.80}")
    return numbers


def convert(word: str, parameter: Row, value: object) -> Value:
    kind = parameter["kind"]
    if value is None:
        return None
    if isinstance(value, str | bytes | os.PathLike):
        return encode(word, value)
    if kind == "set" and isinstance(value, list | tuple | set | frozenset):
        return encode(word, "+".join(sorted(map(str, value))))
    numbers = _numbers(word, value)
    if kind == "picture" and numbers.ndim:
        return Picture(word, numbers)
    if kind == "text" and numbers.ndim <= 2:
        rows = np.atleast_2d(numbers.astype(np.uint8) if numbers.dtype == bool else numbers)
        lists: Any = rows.tolist()
        return ";".join(",".join(map(str, row)) for row in lists).encode()
    if kind in ("picture", "file"):
        raise TypeError(f"{word} must be a path{' or an array' * (kind == 'picture')}")
    if numbers.ndim:
        raise TypeError(f"{word} must be one value, not {value!r:.80}")
    return str(numbers[()]).encode()


def _whole(word: str, value: Any) -> int:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{word} must be a whole number, not {value!r:.80}")
    return operator.index(value)


def _dtype(value: Any) -> np.dtype[Any]:
    try:
        dtype = np.dtype(dtype_name(value) if is_torch_dtype(type(value)) else value)
    except TypeError:
        raise TypeError(f"dtype={value!r:.80} is not a type of samples") from None
    if dtype.name not in ALL_DTYPES:
        raise TypeError(f"dtype={dtype.name} is invalid: no operation gives that")
    return dtype


def _color_format(value: object) -> str:
    name = value.strip().upper().replace("X", "x") if isinstance(value, str) else ""
    if not name.isalpha():
        raise TypeError(f"format must be a name such as 'BGR', not {value!r:.80}")
    return name


def caps(dtype: Any = None, **sizes: Any) -> str:
    """The end of a description that asks for this output."""
    if "format" in sizes:
        return f" ! video/x-raw,format={_color_format(sizes['format'])}"
    fields: dict[str, object] = {word: _whole(word, size) for word, size in sizes.items()}
    is_picture = fields.get("channels", 1) == 1
    if dtype is not None:
        dtype = _dtype(dtype)
        is_picture &= dtype.name in GRAY_DTYPES
        if is_picture:
            fields["format"] = {"|u1": "GRAY8", "<u2": "GRAY16_LE", ">u2": "GRAY16_BE"}[dtype.str]
        elif dtype.isnative:
            fields["format"] = f"{dtype.kind.replace('i', 's')}{8 * dtype.itemsize}"
        else:
            raise TypeError(f"dtype={dtype.str} is invalid: only gray can have its bytes swapped")
    words = "".join(f",{word}={value}" for word, value in fields.items())
    return words and f" ! video/{'x-raw' if is_picture else 'x-gray-array'}{words}"
