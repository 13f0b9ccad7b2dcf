"""Where a stack's frames go when a step may skip some, so that their number is not known."""

from ._arrays import Array, Library


class Outputs:
    """Fills `out`, or else an array that is made once the first frame has shown the pace."""

    def __init__(self, library: Library, spare: Array, out: Array) -> None:
        self.library = library
        self.spare = spare  # takes a frame for which there is no room
        self.is_given = out is not None
        self.array = self._empty(0) if out is None else out
        self.count = 0
        self.last = -1  # the input that gave the last output

    def _empty(self, frames: int) -> Array:
        return self.library.empty(self.spare, (frames, *self.spare.shape), self.spare.dtype)

    def target(self) -> Array:
        return self.array[self.count] if self.count < len(self.array) else self.spare

    def add(self, index: int, total: int) -> None:
        """Input `index` of `total` has filled the target."""
        if self.count == len(self.array):
            if self.is_given:
                raise ValueError(f"out has room for {self.count} frames, and there are more")
            # A gate has no steady pace, and may give several frames for one.
            to_come = (total - 1 - index) // max(index - self.last, 1)
            larger = self._empty(self.count + 1 + max(to_come, self.count))
            self.library.copy(larger[: self.count], self.array)
            self.library.copy(larger[self.count], self.spare)
            self.array = larger
        self.count += 1
        self.last = index

    def result(self) -> Array:
        if self.count == len(self.array):
            return self.array
        filled = self.array[: self.count]
        # A view would keep all the room that was not needed.
        wastes = not self.is_given and 2 * self.count < len(self.array)
        return self.library.packed(filled) if wastes else filled
