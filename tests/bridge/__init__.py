"""Drives the plugin from Python with NumPy arrays. GRAY_BUILD names the build directory."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_ssize_t, c_void_p
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("GRAY_BUILD", "build")).resolve()
os.environ.setdefault("GST_PLUGIN_PATH", str(BUILD / "plugin"))

FORMATS = {"GRAY8": np.dtype("u1"), "GRAY16_LE": np.dtype("<u2"), "GRAY16_BE": np.dtype(">u2")}


def load(path, *functions):
    """A library. Each function is its name, its result's type and its arguments' types."""
    library = ctypes.CDLL(str(path))
    for name, result, *arguments in functions:
        getattr(library, name).restype = result
        getattr(library, name).argtypes = arguments
    return library


_library = load(
    BUILD / "tests/libbridge.so",
    ("session_open", c_void_p, c_char_p, c_void_p),
    ("session_close", None, c_void_p),
    ("session_set", None, c_void_p, c_char_p, c_char_p),
    ("session_push", c_bool, c_void_p, c_char_p, c_void_p, c_size_t, c_int),
    ("session_output_caps", c_char_p, c_void_p),
    ("session_pull", c_size_t, c_void_p, c_void_p, c_size_t),
    ("session_message", c_char_p, c_void_p),
    ("session_add_plane", c_void_p, c_void_p, c_bool, c_void_p, c_void_p),
    ("session_stream", c_void_p, c_void_p),
    ("session_run_kernels", c_char_p, c_void_p, c_int),
)


def caps_of(image):
    name = next(name for name, dtype in FORMATS.items() if dtype == image.dtype)
    height, width = image.shape
    return f"video/x-raw,format={name},width={width},height={height},framerate=30/1"


def cuda_is_usable():
    try:
        Session("grayfilter backend=cuda").close()
    except RuntimeError:
        return False
    return True


def skip_without(backend):
    """Ends a test script as skipped if it needs a GPU that is not there."""
    if backend == "cuda" and not cuda_is_usable():
        raise SystemExit("no GPU" if "GRAY_REQUIRE_GPU" in os.environ else 77)


class Session:
    """Elements, as gst-launch would describe them, that take and give arrays."""

    def __init__(self, description):
        self.description = description
        failure = c_char_p(b"")
        self._handle = _library.session_open(description.encode(), ctypes.byref(failure))
        if not self._handle:
            raise RuntimeError(f"cannot start {description}: {failure.value.decode()}")

    def close(self):
        _library.session_close(self._handle)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def set(self, **properties):
        for name, value in properties.items():
            _library.session_set(self._handle, name.replace("_", "-").encode(), str(value).encode())

    def push(self, image):
        image = np.ascontiguousarray(image)
        caps = caps_of(image).encode()
        if not _library.session_push(
            self._handle, caps, image.ctypes.data, image.nbytes, image.nbytes // len(image)
        ):
            raise RuntimeError(f"{self.description}: {self.messages()}")

    def __call__(self, image):
        self.push(image)
        caps = _library.session_output_caps(self._handle).decode()
        fields = dict(field.split("=(") for field in caps.split(", ")[1:])
        name, width, height = (fields[key].split(")")[1] for key in ("format", "width", "height"))
        dtype = np.dtype(FORMATS.get(name, "u1" if name == "NV12" else ("u1", len(name))))
        row_bytes = int(width) * dtype.itemsize
        count = -(-int(height) // 2) * 3 if name == "NV12" else int(height)
        rows = np.empty((count, -(-row_bytes // 4) * 4), np.uint8)
        assert _library.session_pull(self._handle, rows.ctypes.data, rows.nbytes) == rows.nbytes
        return (
            np.ascontiguousarray(rows[:, :row_bytes])
            .view(dtype.base)
            .reshape(count, -1, *dtype.shape)
        )

    def messages(self):
        return [
            text.decode() for text in iter(lambda: _library.session_message(self._handle), None)
        ]

    @property
    def stream(self):
        return _library.session_stream(self._handle)

    def add_plane(self, output):
        """The address and stride of a new plane for run_kernels."""
        stride = c_ssize_t()
        address = _library.session_add_plane(
            self._handle, output, self.stream, ctypes.byref(stride)
        )
        assert address
        return address, stride.value

    def run_kernels(self, count):
        failure = _library.session_run_kernels(self._handle, count)
        assert not failure, failure
