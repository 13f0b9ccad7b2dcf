"""The C library's chain. An array is passed as NumPy's __array_struct__, or as a DLPack capsule."""

from typing import Any, final

OPERATIONS: str  # as JSON
VERSION: str
PACK_INPUT: int
PACK_OUTPUT: int
WARNED: int
SKIPPED: int

class CudaError(RuntimeError): ...

@final
class Chain:
    def __new__(cls, description: bytes, /) -> Chain: ...
    def steps(self) -> list[tuple[str, str]]:
        """Each one's name and operation."""

    def set(self, step: int, name: str, value: object, /) -> None:
        """The value is bytes, a picture, or None to unset it."""

    def start(self) -> None: ...
    def reset(self) -> None: ...
    def output(
        self, height: int, width: int, sample_bytes: int, /
    ) -> tuple[int, int, int, str, bool]:
        """The height, width, channels and dtype, and whether the bytes are swapped."""

    def pair(self, step: int, other: object, /) -> bool:
        """False if it must be packed first. The caller keeps the array alive."""

    def run(self, frame: object, out: object, stream: int, afresh: bool, /) -> int:
        """0 if all is done. PACK_ bits mean that nothing is, and SKIPPED that no frame came out."""

    def finish(self, out: object, stream: int, /) -> int:
        """The same bits."""

    def next(self, out: object, stream: int, /) -> int:
        """The same, for a frame that is waiting at a gate."""

    def waiting(self) -> int: ...
    def origin(self, step: int, /) -> int:
        """The number of the frame that reached the step in the last call, or -1."""

    def results(self, step: int, /) -> tuple[int, int, list[tuple[str, str, Any]]]:
        """The rows, the count, and each column's name, dtype and values.

        Those are bytes, a list of texts, or a list with each array's dtype and bytes.
        """

    def backend(self) -> str: ...
    def take_warnings(self) -> list[str]: ...

def layout(array: object, /) -> tuple[int, tuple[int, ...]]:
    """The first element's address, and the strides in bytes."""
