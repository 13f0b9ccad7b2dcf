#!/usr/bin/env python3
"""Holds grayalign to known shifts, beside scikit-image's measurement and SciPy's resampling."""

import argparse
import re
import sys
import tempfile

import cv2
import numpy as np
from scipy import ndimage
from skimage.registration import phase_cross_correlation

import scenes
from bridge import Session, skip_without

TOLERANCE = 0.05
MARGIN = 36


def band(rng, shape, low, high):
    """Texture of the frequencies from low to high, in cycles a pixel."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))
    kept = (frequency >= low) & (frequency <= high)
    return np.fft.ifft2(np.fft.fft2(rng.normal(size=shape)) * kept).real


def cells(rng, shape):
    points = np.zeros(shape)
    points[tuple(rng.integers(2 * MARGIN, side - 2 * MARGIN, 8) for side in shape)] = 1
    return ndimage.gaussian_filter(points, 2.5)


def generated_scenes(rng):
    shape = (256 + 2 * MARGIN, 320 + 2 * MARGIN)
    return {
        "grain": band(rng, shape, 0, 0.45),
        "weave": band(rng, shape, 0.22, 0.3),
        "clouds": ndimage.gaussian_filter(rng.normal(size=shape), 2, mode="wrap"),
        "haze": ndimage.gaussian_filter(rng.normal(size=shape), 8, mode="wrap"),
        "cells": cells(rng, shape),
    }


class Camera:
    """Views a scene through uneven light that stays in place."""

    def __init__(self, scene, dtype, noise, rng):
        self.spectrum = np.fft.fft2((scene - scene.min()) / np.ptp(scene))
        self.dtype, self.noise, self.rng = dtype, noise, rng
        self.margin = min(MARGIN, min(scene.shape) // 8)

    def view(self, shift, gain=1, offset=0):
        moved = np.fft.ifft2(ndimage.fourier_shift(self.spectrum, shift[::-1])).real
        levels = moved[self.margin : -self.margin, self.margin : -self.margin]
        x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in levels.shape[::-1]))
        levels = (0.7 * gain * levels + 0.1 + offset) * (1 - 0.05 * (x * x + y * y))
        levels += self.rng.normal(0, self.noise, levels.shape)
        white = 255 if self.dtype == np.uint8 else 4095
        return np.rint(np.clip(levels, 0, 1) * white).astype(self.dtype)


def measure(session, frame):
    moved = session(frame)
    fields = dict(re.findall(r"([\w-]+)=\(\w+\)< (\S+) >", session.messages()[-1]))
    return moved, np.array([float(fields["dx"]), float(fields["dy"])]), fields["status"]


def peer_shift(reference, frame):
    window = np.outer(*map(np.hanning, frame.shape))
    pair = [(image - image.mean()) * window for image in (reference, frame)]
    return -phase_cross_correlation(*pair, upsample_factor=100, normalization=None)[0][::-1]


def check_scene(name, camera, description, rounds):
    """The failures. Frames fade to half of their contrast."""
    reference = camera.view(np.zeros(2))
    errors, peer_errors, failures = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(path := f"{folder}/reference.png", reference)
        with Session(description) as first, Session(f"{description} image={path}") as given:
            measure(first, reference)
            for fading in np.linspace(0, 1, rounds):
                shift = camera.rng.uniform(-1, 1, 2) * min(camera.margin - 4, 32)
                frame = camera.view(shift, 1 - fading / 2, fading / 10)
                peer_errors.append(peer_shift(reference, frame) - shift)
                for session in first, given:
                    moved, found, status = measure(session, frame)
                    errors.append(found - shift)
                    expected = ndimage.shift(frame / 1, -found[::-1], order=1, mode="grid-constant")
                    if (
                        status != "ok"
                        or np.abs(found - shift).max() > TOLERANCE
                        or np.abs(moved - expected).max() > 0.501
                    ):
                        failures += 1
                        print(f"FAIL: {session.description} on {name}: {status} {found}, {shift}")
    print(
        f"{name}, {camera.dtype.__name__}: largest error {np.abs(errors).max():.4f},"
        f" scikit-image's {np.abs(peer_errors).max():.4f}",
        flush=True,
    )
    return failures


def check_refusals(description):
    """The failures among pictures that cannot serve as references."""
    frame = scenes.generate("noise", 40, 30, np.uint8)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for picture, cause in (frame[1:], "40x29"), (frame * 0, "blank"):
            cv2.imwrite(path := f"{folder}/{cause.upper()}.png", picture)
            try:
                with Session(f"{description} image={path}") as session:
                    session(frame)
            except RuntimeError as error:
                if cause in str(error):
                    continue
            print(f"FAIL: no error that says {cause}")
            failures += 1
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="of gray PNG files; default: generated scenes")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--noise", type=float, default=0.004, help="as a share of white")
    parser.add_argument("--rounds", type=int, default=4, help="shifts to try on each scene")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    skip_without(options.backend)
    rng = np.random.default_rng(options.seed)
    chosen = scenes.load_folder(options.folder) if options.folder else generated_scenes(rng)
    chosen = {name: scene / 1 for name, scene in chosen.items() if min(scene.shape) >= 64}
    if not chosen:
        parser.error("there is nothing to check")
    description = f"grayalign backend={options.backend}"
    failures = check_refusals(description) + sum(
        check_scene(name, Camera(scene, dtype, options.noise, rng), description, options.rounds)
        for name, scene in chosen.items()
        for dtype in (np.uint8, np.uint16)
    )
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
