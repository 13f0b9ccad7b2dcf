"""ImageJ's Subtract Background and Watershed, from Debian's libij-java."""

import struct
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

JAR = Path("/usr/share/java/ij.jar")


@cache
def _server(program):
    if not JAR.exists():
        raise SystemExit(f"ImageJ is missing ({JAR}): scripts/setup test installs it.")
    source = Path(__file__).with_name(f"{program}.java")
    command = ["java", "-Djava.awt.headless=true", "-cp", JAR, source]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def subtract_background(
    image, method, radius, output="subtract", light=False, smooth=True, corners=True
):
    """The result, and the microseconds that ImageJ took."""
    server = _server("Subtract")
    flags = output == "background", light, method == "paraboloid", smooth, corners
    server.stdin.write(
        struct.pack(">Biid5?", 8 * image.itemsize, *image.shape[::-1], radius, *flags)
    )
    server.stdin.write(image.astype(">u2").tobytes())
    server.stdin.flush()
    (nanoseconds,) = struct.unpack(">q", server.stdout.read(8))
    result = np.frombuffer(server.stdout.read(2 * image.size), ">u2").reshape(image.shape)
    return result.astype(image.dtype), nanoseconds / 1000


def watershed(mask):
    """The result, as 0 and 255, and the microseconds that ImageJ took."""
    server = _server("Watershed")
    server.stdin.write(struct.pack(">Bii", 8, *mask.shape[::-1]))
    server.stdin.write(np.where(mask, 255, 0).astype(np.uint8).tobytes())
    server.stdin.flush()
    (nanoseconds,) = struct.unpack(">q", server.stdout.read(8))
    result = np.frombuffer(server.stdout.read(mask.size), np.uint8).reshape(mask.shape)
    return result, nanoseconds / 1000
