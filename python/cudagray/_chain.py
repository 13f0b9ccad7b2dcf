"""Operations in a row, with their state."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._engine import Engine, Setting
from ._operations import OPERATIONS, keyword_of
from ._progress import Progress
from ._values import Picture, Value, convert
from ._warnings import warn

Step = int | str


def _answer(out: Array, tables: list[Any], results: object) -> Any:
    if results is False:
        return tables[0] if tables else out
    return out, tables[0] if isinstance(results, int | str) else tables


class Chain:
    """Operations in gst-launch's words, such as "graybackground radius=50 ! graylevels".

    They run as one job, so a host frame goes to the GPU and back at most once. What they remember
    of earlier frames is kept from call to call. `settings` are as for `set`, and can be arrays.

    Threads that share a chain take turns. A pickled or copied chain has the same settings, and
    starts with no frames behind it. Each copy that runs needs a `location` of its own.
    """

    __module__ = "cudagray"

    def __init__(self, description: str, /, **settings: object) -> None:
        if not isinstance(description, str):
            raise TypeError(f"the description must be a str, not {type(description).__name__}")
        self._open(description)
        given = {word: value for word, value in settings.items() if value is not None}
        self._start(list(self._settings(None, given)))
        warn(*self._engine.first_warnings)

    def _open(self, description: str) -> None:
        self._description = description
        self._engine = Engine(description)
        self._lock = threading.RLock()
        self._changes: dict[tuple[int, str], Value] = {}  # the latest is last

    def _start(self, settings: list[Setting]) -> None:
        self._first_settings = settings
        self._engine.start(settings)

    def __call__(
        self,
        frames: Array,
        /,
        *others: Array,
        out: Array = None,
        results: bool | Step | Sequence[Step] = False,
        progress: Progress = None,
    ) -> Any:
        """Runs a frame, or each of a stack in turn.

        It returns the pixels; or the results, if the last step only measures. With `results` it
        returns both: True asks for those of the last step that has any, a name or index for that
        step's, and a list of these for a list of results.

        `others` has an array for each graypair: a frame that holds, or a stack as long as `frames`.
        A frame that a step skips gives None, and is left out of a stack. A stack also gives
        all the frames that a graygate has held until then; a single frame gives only the oldest.
        """
        gives_pixels, measured = self._wanted(results)
        with self._lock:
            out, tables = self._engine.run(
                frames, others, out, gives_pixels, measured, progress, False
            )
        return _answer(out, tables, results)

    def finish(self, *, out: Array = None, results: bool | Step | Sequence[Step] = False) -> Any:
        """Ends the stream. It returns as a call does: with what a step such as graytemporal step=0
        has held back until now, or the rows that grayblobs continuous=true has left, or else with
        None. Files of results are then complete, and free for other writers."""
        gives_pixels, measured = self._wanted(results)
        with self._lock:
            return _answer(*self._engine.finish(out, gives_pixels, measured, True), results)

    def next(self, *, out: Array = None, results: bool | Step | Sequence[Step] = False) -> Any:
        """Returns, as a call does, the next of the frames that are `waiting`, or else None."""
        gives_pixels, measured = self._wanted(results)
        with self._lock:
            return _answer(*self._engine.finish(out, gives_pixels, measured, False), results)

    @property
    def waiting(self) -> int:
        """How many frames have passed a graygate and not yet come out. Those that `next` does not
        take come out of later calls, or one with each `finish`."""
        with self._lock:
            return self._engine.native.waiting()

    @property
    def origins(self) -> NDArray[np.int64]:
        """For each frame that came out of the last call, the number of the one that went in. They
        count from 0 at the start, or at the last reset."""
        with self._lock:
            return np.array(self._engine.origins(), np.int64)

    def _wanted(self, results: bool | Step | Sequence[Step]) -> tuple[bool, Sequence[int]]:
        """Whether pixels are, and which steps' results."""
        steps = self._engine.steps
        if results is False:
            return (False, (len(steps) - 1,)) if steps[-1][1].measures else (True, ())
        asked = [results] if isinstance(results, int | str) else results
        return True, [self._measuring_step(step) for step in asked]

    def set(self, step: Step | None = None, /, **settings: object) -> None:
        """Changes settings from the next frame on. None unsets a text, file or array.

        `step` is an index, a `name=` or an element's name. Without it each setting goes to the one
        step that has it, and those of every operation, such as n_threads, go to all.
        """
        with self._lock:
            for index, name, value in list(self._settings(step, settings)):
                self._change(index, name, value)

    def reset(self) -> None:
        """Forgets every frame so far, captures included. Files that have changed are read again."""
        with self._lock:
            self._engine.native.reset()
            self._engine.forget_arrays()
            self._engine.stack_origins = None

    @property
    def steps(self) -> list[str]:
        """The steps' names. Caps and queues are not steps."""
        return [name for name, _ in self._engine.steps]

    @property
    def backend(self) -> str | None:
        """Where the last frame ran: "cpu" or "cuda"."""
        with self._lock:
            name = self._engine.native.backend()
        return None if name == "none" else name

    def __repr__(self) -> str:
        return f"cudagray.Chain({self._description!r})"

    def __getstate__(self) -> tuple[str, list[Setting], list[Setting]]:
        with self._lock:
            changes = [(*key, value) for key, value in self._changes.items()]
        return self._description, self._first_settings, changes

    def __setstate__(self, state: tuple[str, list[Setting], list[Setting]]) -> None:
        description, settings, changes = state
        self._open(description)
        self._start(settings)
        for change in changes:
            self._change(*change)

    def _change(self, step: int, name: str, value: Value) -> None:
        self._engine.set(step, name, value)
        self._changes.pop((step, name), None)
        self._changes[step, name] = value

    def _index(self, step: Step) -> int:
        steps = self._engine.steps
        if isinstance(step, str):
            found = [i for i, (name, _) in enumerate(steps) if name == step] or [
                i for i, (_, it) in enumerate(steps) if it.name == step.removeprefix("gray")
            ]
        else:
            found = [step % len(steps)] if -len(steps) <= step < len(steps) else []
        if len(found) != 1:
            problem = "several steps are called" if found else "there is no step"
            raise ValueError(f"{problem} {step!r}: give an index or a name= of {self.steps}")
        return found[0]

    def _measuring_step(self, step: Step) -> int:
        able = [i for i, (_, operation) in enumerate(self._engine.steps) if operation.columns]
        if step is True and able:
            return able[-1]
        if step is not True and (index := self._index(step)) in able:
            return index
        raise ValueError(f"results={step!r} names no step that has results")

    def _owners(self, word: str) -> list[int]:
        steps = self._engine.steps
        found = [i for i, (_, operation) in enumerate(steps) if word in operation.parameters]
        if not found and len(steps) > 1:
            raise TypeError(f"no step of {self.steps} has a setting {word!r}")
        if len(found) > 1 and not all(word in it.parameters for it in OPERATIONS.values()):
            raise ValueError(
                f"several steps have {word}: say which, as in set({found[0]}, {word}=...)"
            )
        return found or [0]

    def _settings(self, step: Step | None, settings: dict[str, object]) -> Iterator[Setting]:
        for given, value in settings.items():
            word = keyword_of(given)
            for index in self._owners(word) if step is None else [self._index(step)]:
                parameter = self._engine.steps[index][1].parameter(word)
                converted = convert(word, parameter, value)
                if isinstance(converted, Picture):
                    converted.keep()
                yield index, parameter["name"], converted
