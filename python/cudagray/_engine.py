"""Runs arrays through a chain of the C library. One thread at a time uses an engine."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from . import _native, _others, _results
from ._arrays import (
    LIBRARIES,
    NUMPY,
    Array,
    Library,
    dtype_name,
    library_of,
    overlap,
    spoils_later_frames,
)
from ._operations import ALL_DTYPES, GRAY_DTYPES, OPERATIONS
from ._outputs import Outputs
from ._progress import Progress, reporting
from ._values import Picture, Value, encode
from ._warnings import warn

Setting = tuple[int, str, Value]  # the step, the property and its value
Format = tuple[tuple[int, ...], Any]  # a shape and a dtype

_LONGEST = 2**31 - 1  # of the sides that the C library can be told; it takes far less


def _check_frames(frames: Array, levels_matter: bool) -> None:
    name = dtype_name(frames.dtype)
    if name not in GRAY_DTYPES and (name != "bool" or levels_matter):
        raise TypeError(f"the frames' dtype is {name}, and must be uint8 or uint16")
    shape = tuple(frames.shape)
    if len(shape) not in (2, 3):
        raise ValueError(
            f"the frames' shape is {shape}, and must be (height, width) or (frames, height, width)"
        )
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= 16:
        warn(
            f"the shape {shape} is taken as {shape[0]} frames that are {shape[2]} pixels wide: "
            "if it is a colour picture, pass one channel"
        )


def _check_out(library: Library, frames: Array, out: Array, may_skip: bool) -> None:
    if library_of(out) is not library:
        raise TypeError(f"out must be a {library.name} array too, not {type(out).__name__}")
    if dtype_name(out.dtype) not in ALL_DTYPES:
        raise TypeError(f"out's dtype is {dtype_name(out.dtype)}, which no operation gives")
    if may_skip and frames.ndim == 3 and out.ndim in (2, 3, 4) and 0 not in frames.shape:
        return
    if (
        out.ndim - frames.ndim not in (0, 1)
        or (frames.ndim == 3 and len(out) != len(frames))
        or (0 in frames.shape) != (0 in out.shape)
    ):
        raise ValueError(
            f"out's shape is {tuple(out.shape)}, which does not suit {tuple(frames.shape)}"
        )


def _through_copy(library: Library, out: Array, fill: Callable[[Array], bool]) -> bool:
    result = library.empty(out, out.shape, out.dtype)
    if filled := fill(result):
        library.copy(out, result)
    return filled


class Engine:
    def __init__(self, description: str) -> None:
        self.native = _native.Chain(encode("the description", description))
        self.steps = [(name, OPERATIONS[kind]) for name, kind in self.native.steps()]
        self.pairs = [i for i, (_, it) in enumerate(self.steps) if it.name == "pair"]
        # The output may then have the format of a paired frame.
        self.recalls = bool(self.pairs) and any(it.name == "recall" for _, it in self.steps)
        self.may_skip = any(it.may_skip for _, it in self.steps)
        self.gates = any(it.name == "gate" for _, it in self.steps)
        self.stack_origins: list[int] | None = None  # if the last call had a stack
        # Whether a stream must be ended even though every frame came out.
        self.must_end = False
        self.first_warnings: list[str] = []
        # What the end of the stream may need: the paired frames, and how the last one ran.
        self.paired: dict[int, Array] = {}
        self.last: tuple[Library, Array, int] = NUMPY, None, 0
        # What has been checked, and what comes of it.
        self.known: tuple[object, ...] = ()
        self.output: Format = ((), None)
        self.is_one_frame = False

    def set(self, step: int, name: str, value: Value) -> None:
        self.known = ()
        self.must_end |= name in ("location", "continuous")
        self.native.set(step, name, value.export() if isinstance(value, Picture) else value)

    def start(self, settings: Iterable[Setting]) -> None:
        for setting in settings:
            self.set(*setting)
        self.native.start()
        self.first_warnings = self.native.take_warnings()

    def output_for(self, library: Library, frames: Array) -> Format:
        *stack, height, width = frames.shape
        is_empty = 0 in (height, width)
        size = (1, 1) if is_empty else (min(height, _LONGEST), min(width, _LONGEST))
        sample_bytes = np.dtype(dtype_name(frames.dtype)).itemsize
        rows, columns, channels, name, swapped = self.native.output(size[0], size[1], sample_bytes)
        if is_empty and (rows, columns) != size:
            raise ValueError(f"frames of {width}x{height} have no pixels to resize")
        shape = (*stack, height, width) if is_empty else (*stack, rows, columns)
        dtype = np.dtype(name).newbyteorder() if swapped else np.dtype(name)
        return shape + (channels,) * (channels > 1), library.dtype(dtype)

    def learn(self, library: Library, frames: Array, out: Array, gives_pixels: bool) -> None:
        self.known = ()
        takes_masks = any(it.name == "mask" for _, it in self.steps[:1])
        _check_frames(frames, (gives_pixels or out is not None) and not takes_masks)
        if out is not None:
            _check_out(library, frames, out, self.may_skip)
        self.is_one_frame = frames.ndim == 2 and 0 not in frames.shape

    def pair(self, library: Library, others: Sequence[Array], index: int) -> None:
        for step, other in zip(self.pairs, others):
            if other.ndim == 2 and index:
                continue
            frame = other if other.ndim == 2 else other[index]
            if not self.native.pair(step, library.export(frame)):
                frame = library.packed(frame)
                self.native.pair(step, library.export(frame))
            self.paired[step] = frame

    def run(
        self,
        frames: Array,
        others: Sequence[Array],
        out: Array,
        gives_pixels: bool,
        measured: Sequence[int],
        progress: Progress,
        whole: bool,
    ) -> tuple[Array, list[Any]]:
        """The output, and the results of the steps in `measured`. None stands for what a step has
        skipped. With `whole`, no frame came before these and none comes after."""
        library = LIBRARIES.get(type(frames)) or library_of(frames)
        if library is None:
            library, frames = NUMPY, np.asarray(frames)
        wanted: object = gives_pixels
        if out is not None:
            wanted = type(out), getattr(out, "shape", None), getattr(out, "dtype", None)
        known = library, frames.shape, frames.dtype, wanted
        if known != self.known:
            self.learn(library, frames, out, gives_pixels)
        if others or self.pairs:
            others = _others.checked(library, frames, others, out, len(self.pairs))
            if 0 not in frames.shape:
                self.pair(library, others, 0)
        if known != self.known or self.recalls:
            if out is None and gives_pixels:
                self.output = self.output_for(library, frames)
            self.known = known
        if not self.is_one_frame:
            return self.run_many(
                library, frames, others, out, gives_pixels, measured, progress, whole
            )
        if out is None and gives_pixels:
            out = library.empty(frames, *self.output)
        self.stack_origins = None
        if self.run_frame(library, frames, out, whole):
            if whole and self.must_end:
                return out, self.final_results(measured)
            return out, self.results_seen(measured) if measured else []
        if whole and self.end(out):
            return out, self.results(measured)
        return None, self.results_seen(measured)

    def was_reached(self, step: int) -> bool:
        return not self.may_skip or self.native.origin(step) >= 0

    def results_seen(self, measured: Sequence[int]) -> list[Any]:
        return [self.results([it])[0] if self.was_reached(it) else None for it in measured]

    def origins(self) -> list[int]:
        """The number of the frame from which each output of the last call came."""
        if self.stack_origins is not None:
            return self.stack_origins
        origin = self.native.origin(len(self.steps))
        return [origin] * (origin >= 0)

    def results(self, measured: Sequence[int]) -> list[Any]:
        return [_results.of_frame(self.steps[i][1], self.native.results(i)) for i in measured]

    def last_rows(self, step: int) -> _results.Reading | None:
        """Those that ending the stream has given."""
        reading = self.native.results(step) if self.steps[step][1].has_last_rows else None
        return reading if reading and reading[1] else None

    def final_results(self, measured: Sequence[int]) -> list[Any]:
        """Ends the stream, whose last rows join the last frame's."""
        readings = [self.native.results(step) for step in measured]
        self.end(None)
        return [
            _results.of_frame(
                self.steps[step][1],
                _results.joined(reading, last) if (last := self.last_rows(step)) else reading,
            )
            for step, reading in zip(measured, readings)
        ]

    def run_frame(self, library: Library, frame: Array, out: Array, afresh: bool) -> bool:
        """Whether it gave an output."""
        export, stream = library.export, library.stream(frame)
        outcome = self.native.run(
            export(frame), None if out is None else export(out), stream, afresh
        )
        if self.gates:
            self.last = library, out, stream
        if not outcome:
            return True
        if outcome & _native.PACK_INPUT:
            return self.run_frame(library, library.packed(frame), out, afresh)
        if outcome & _native.PACK_OUTPUT:
            return _through_copy(
                library, out, lambda to: self.run_frame(library, frame, to, afresh)
            )
        if outcome & _native.SKIPPED:
            self.last = library, out, stream
        return self.conclude(outcome)

    def conclude(self, outcome: int) -> bool:
        if outcome & _native.WARNED:
            warn(*self.native.take_warnings())
        return not outcome & _native.SKIPPED

    def end(self, out: Array) -> bool:
        """Ends the stream, and returns whether that gave an output."""
        return self.take_held(self.native.finish, out)

    def take_held(self, take: Callable[[object, int], int], out: Array) -> bool:
        library, _, stream = self.last
        outcome = take(
            None if out is None else library.export(out),
            stream if out is None else library.stream(out),
        )
        if outcome & _native.PACK_OUTPUT:
            return _through_copy(library, out, lambda to: self.take_held(take, to))
        return self.conclude(outcome)

    def finish(
        self, out: Array, gives_pixels: bool, measured: Sequence[int], ends: bool
    ) -> tuple[Array, list[Any]]:
        """As `run`, for what was held back: until the end if it `ends`, or else by a gate."""
        library, model, _ = self.last
        self.stack_origins = None
        if out is not None and model is not None:
            _check_out(library, model[:, :, 0] if model.ndim == 3 else model, out, False)
        elif gives_pixels and model is not None:
            out = library.empty(model, model.shape, model.dtype)
        is_gated = not ends or self.native.waiting() > 0
        take = self.native.finish if ends else self.native.next
        if self.take_held(take, None if model is None else out):
            return out, self.results_seen(measured) if is_gated else self.results(measured)
        if not ends:
            return None, self.results_seen(measured)
        return None, [self.results([it])[0] if self.last_rows(it) else None for it in measured]

    def forget_arrays(self) -> None:
        self.paired.clear()
        self.last = NUMPY, None, 0

    def outputs_for(self, library: Library, stack: Array, out: Array) -> Outputs:
        if out is None:
            shape, dtype = self.output
            return Outputs(library, library.empty(stack, shape[1:], dtype), None)
        frames = out[None] if out.ndim == 2 else out
        return Outputs(library, library.empty(out, frames.shape[1:], out.dtype), frames)

    def run_many(
        self,
        library: Library,
        stack: Array,
        others: Sequence[Array],
        out: Array,
        gives_pixels: bool,
        measured: Sequence[int],
        progress: Progress,
        whole: bool,
    ) -> tuple[Array, list[Any]]:
        total = 0 if 0 in stack.shape else len(stack)
        outputs = None
        if out is not None and spoils_later_frames(library, stack, out):
            stack = library.packed(stack)
        if out is not None and self.gates:  # frames of an earlier call put the outputs ahead
            stack, *others = (
                library.packed(it) if overlap(library, it, out) else it for it in (stack, *others)
            )
        self.stack_origins = origins = []
        if self.may_skip and total and (gives_pixels or out is not None):
            outputs = self.outputs_for(library, stack, out)
        elif out is None and gives_pixels:
            out = library.empty(stack, *self.output)
        if stack.ndim == 2:
            return out, [_results.of_nothing(self.native.results(step)) for step in measured]
        tables = {step: _results.Gatherer(self.steps[step][1]) for step in measured}
        target = None

        def note(index: int, gave: bool) -> None:
            if gave:
                origins.append(self.native.origin(len(self.steps)))
            if gave and outputs:
                outputs.add(index, total)
            for step, table in tables.items():
                if self.was_reached(step):
                    table.add(self.native.results(step))

        with reporting(progress, " ! ".join(name for name, _ in self.steps)) as report:
            for index in range(total):
                target = outputs.target() if outputs else None if out is None else out[index]
                if others and (index or self.gates):
                    self.pair(library, others, index)
                note(index, self.run_frame(library, stack[index], target, whole and index == 0))
                while self.gates and self.native.waiting():
                    target = outputs.target() if outputs else None
                    note(index, self.take_held(self.native.next, target))
                if report:
                    report(index + 1, total)
        if whole and self.must_end and not outputs:
            if not total:  # no frame has made the chain forget the last call's
                self.native.reset()
            self.end(None)
            for step, table in tables.items():
                if last := self.last_rows(step):
                    table.add(last)
        results = [
            tables[step].results(self.native.results(step), len(stack) - total) for step in measured
        ]
        if not outputs:
            return out, results
        if whole and not outputs.count and self.end(target):  # one frame for the whole stack
            return (out if out is not None and out.ndim == 2 else target), results
        is_frame = out is not None and out.ndim == 2
        return (out if outputs.count else None) if is_frame else outputs.result(), results
