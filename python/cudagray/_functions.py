"""A function for each operation.

Planning costs more than a small frame does, so each thread keeps the engines of its latest calls.
They forget their frames at each call, so no result depends on that.
"""

import os
import threading
from collections.abc import Callable, Hashable
from pathlib import PurePath
from typing import Any

import numpy as np

from . import _help
from ._arrays import Array, dtype_name, is_torch_dtype, library_of
from ._engine import Engine, Setting
from ._operations import STANDALONE, Operation, keyword_of
from ._others import KEPT_DTYPES
from ._progress import Progress
from ._values import Picture, caps, convert
from ._warnings import warn

MOST_ENGINES = 16

# Values of these types cannot change, so they are keys as they are. Subclasses join when met.
_PLAIN_BASES = int, float, str, bytes, type, type(None), np.number, np.bool_, np.dtype, PurePath
_plain_types: set[type] = set()


class _Cache(threading.local):
    def __init__(self) -> None:
        self.engines: dict[Hashable, tuple[Hashable, Engine]] = {}  # the latest is last


_cache = _Cache()


def clear_cache() -> None:
    """Frees the host and GPU memory that this thread's calls of functions have kept."""
    _cache.engines.clear()


clear_cache.__module__ = "cudagray"
os.register_at_fork(after_in_child=clear_cache)  # a child cannot use its parent's CUDA


def _are_plain(types: tuple[type, ...]) -> bool:
    for kind in types:
        if not (issubclass(kind, _PLAIN_BASES) or is_torch_dtype(kind)):
            return False
        _plain_types.add(kind)
    return True


def _recipe(
    operation: Operation, given: dict[str, Any], paired: bool
) -> tuple[str, tuple[Setting, ...]]:
    """The description and the settings. Naming the paired frame makes it an error to ignore it."""
    wishes = {}
    settings: list[Setting] = [(1, "with", b"other")] if paired else []
    for word, value in given.items():
        if word not in operation.wishes:
            parameter = operation.parameter(keyword_of(word))
            if value is not None:
                settings.append((int(paired), parameter["name"], convert(word, parameter, value)))
        elif value is not None:
            wishes[word] = value
    return "pair ! " * paired + operation.name + caps(**wishes), tuple(settings)


def _setting_for(operation: Operation, frames: Array, other: Array) -> str | None:
    """The keyword that takes a second operand which cannot be a kept frame, if there is one."""
    if "value" not in operation.parameters:
        return None
    array = other if library_of(other) else np.asarray(other)
    is_row = array.ndim == 1 or (array.ndim == 2 and len(array) == 1 < np.shape(frames)[-2])
    if array.ndim == 0:
        return "image" if isinstance(other, str | bytes | PurePath) else "value"
    return (
        "image"
        if is_row or (array.ndim == 2 and dtype_name(array.dtype) not in KEPT_DTYPES)
        else None
    )


def _new_engine(description: str, settings: tuple[Setting, ...]) -> Engine:
    for _, _, value in settings:
        if isinstance(value, Picture):
            value.keep()
    engine = Engine(description)
    engine.start(settings)
    return engine


def _function(operation: Operation) -> Callable[..., Any]:
    name, measures = operation.name, operation.measures
    takes_other, may_skip = operation.takes_other, operation.may_skip

    def function(
        frames: Array,
        other: Array = None,
        /,
        *,
        out: Array = None,
        results: bool = False,
        progress: Progress = None,
        **settings: Any,
    ) -> Any:
        if (results and (measures or not operation.columns)) or (measures and out is not None):
            raise TypeError(f"{name}() takes no {'results' if results else 'out'}")
        if other is not None and not takes_other:
            raise TypeError(f"{name}() takes one array, and its settings as keywords")
        if other is not None and (word := _setting_for(operation, frames, other)):
            if settings.get(word) is not None:
                raise TypeError(f"{name}() got {word} twice: as its second argument, and by name")
            settings[word], other = other, None
        paired = other is not None
        types = tuple(map(type, settings.values()))  # since 1 == True
        recipe = (
            None
            if _plain_types.issuperset(types) or _are_plain(types)
            else _recipe(operation, settings, paired)
        )
        key: Hashable = recipe or (name, paired, types, *settings.items())
        # An engine is out of the cache while it runs, and stays out if it fails.
        engines = _cache.engines
        entry = engines.pop(key, None)
        if entry is None:
            if len(engines) >= MOST_ENGINES:
                del engines[next(iter(engines))]
            entry = key, _new_engine(*(recipe or _recipe(operation, settings, paired)))
        key, engine = entry  # that key has its own copies of arrays
        if engine.first_warnings:
            warn(*engine.first_warnings)
        measured = (int(paired),) if measures or results else ()
        others = (other,) if paired else ()
        selects = measures and str(settings.get("output")).strip().lower() == "selected"
        out, tables = engine.run(
            frames, others, out, selects or not measures, measured, progress, True
        )
        if paired or may_skip:
            engine.forget_arrays()
        engines[key] = entry
        return (out, tables[0]) if results or selects else tables[0] if measures else out

    function.__name__ = function.__qualname__ = keyword_of(name)
    function.__module__ = "cudagray"
    function.__doc__ = _help.docstring(operation)
    function.__annotations__ = {}
    function.__signature__ = _help.signature(operation)  # type: ignore[attr-defined]
    return function


FUNCTIONS = {keyword_of(name): _function(operation) for name, operation in STANDALONE.items()}
