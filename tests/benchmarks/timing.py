"""Times an element's kernels, and its peers on the very same memory. Times are in microseconds."""

import ctypes
import statistics
import time
from functools import cache, cached_property

import numpy as np

from bridge import Session

SOURCE = r"""
extern "C" __global__ void copy(const uint4 *from, uint4 *to, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i];
}
extern "C" __global__ void hold(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}
"""


@cache
def _kernel(name):
    import cupy

    return cupy.RawKernel(SOURCE, name)


@cache
def _lasting_stream():
    import cupy

    return cupy.cuda.Stream(non_blocking=True)


def sustained(run, seconds=0.1, warm=40):
    """Microseconds a frame, as the median of five batches, and the cores in use meanwhile.

    `run` takes a number of frames, and returns when their work is done. The first `warm` frames
    let every buffer of a pool come round.
    """

    def batch(frames):
        start = time.perf_counter()
        run(frames)
        return (time.perf_counter() - start) / frames

    run(warm)
    frames = max(2, int(seconds / 5 / batch(max(2, warm // 5))))
    frames = max(2, int(seconds / 5 / batch(frames))) if frames > 100 else frames
    used, start = time.process_time(), time.perf_counter()
    period = statistics.median(batch(frames) for _ in range(5))
    return period * 1e6, (time.process_time() - used) / (time.perf_counter() - start)


class Bench:
    """A running element, with a ring of input and output planes that hold `image`."""

    def __init__(self, description, image, ring):
        self.image = image
        self.session = Session(description)
        self.result = self.session(image)
        self.pairs = [(self.add_plane(False), self.add_plane(True)) for _ in range(ring)]

    def add_plane(self, output):
        address, stride = self.session.add_plane(output)
        return ctypes.c_void_p(address), stride

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.session.close()

    def change(self, **properties):
        self.session.set(**properties)
        self.session.push(self.image)  # settings take effect with a frame

    def ours(self):
        return self.time(self.session.run_kernels)

    def peer(self, way):
        def run(count):
            for i in range(count):
                way(*self.pairs[i % len(self.pairs)])

        return self.time(run)

    def time(self, run):
        return self.time_in_turns(run)[0]

    def time_in_turns(self, *runs, budget=10_000):
        """For each, the median of five batches of up to 64 calls or `budget` microseconds.

        They take turns, so that a busy spell of the machine slows them alike.
        """
        onces = [min(self.batch(run, 1) for _ in range(2)) for run in runs]
        times = [[once] if once > 20_000 else [] for once in onces]
        for _ in range(5):
            for run, once, batches in zip(runs, onces, times):
                if once <= 20_000:
                    batches.append(self.batch(run, int(np.clip(budget / once, 1, 64))))
        return list(map(statistics.median, times))


class CpuBench(Bench):
    def __init__(self, description, image):
        super().__init__(description, image, ring=1)
        self.arrays = [
            self.view(plane, like) for plane, like in zip(self.pairs[0], (image, self.result))
        ]
        self.arrays[0][:] = image

    @staticmethod
    def view(plane, like):
        memory = (ctypes.c_char * (plane[1] * len(like))).from_address(plane[0].value)
        return np.ndarray(like.shape, like.dtype, memory, strides=(plane[1], *like.strides[1:]))

    def batch(self, run, count):
        start = time.perf_counter()
        run(count)
        return (time.perf_counter() - start) * 1e6 / count


class GpuBench(Bench):
    def __init__(self, description, image):
        import cupy

        self.cupy = cupy
        super().__init__(description, image, ring=16)  # at 4K, more than the L2 cache holds
        self.stream = cupy.cuda.ExternalStream(self.session.stream)
        self._kept = []
        self.load(image)

    def load(self, image):
        row = image.strides[0]
        with self.stream:
            source = self.cupy.asarray(image.view(np.uint8))
            for (address, stride), _ in self.pairs:
                self.cupy.cuda.runtime.memcpy2DAsync(
                    address.value, stride, source.data.ptr, row, row, len(image), 4, self.stream.ptr
                )
            self.stream.synchronize()

    def leave_stream(self):
        """For a peer, which may remember its stream for longer than the element lives."""
        self.stream = _lasting_stream()

    def upload(self, array):
        self._kept.append(self.cupy.asarray(array))
        self.cupy.cuda.Device().synchronize()
        return ctypes.c_void_p(self._kept[-1].data.ptr)

    @cached_property
    def spare(self):
        stride = self.pairs[0][0][1]
        return self.upload(np.zeros((len(self.image), stride), np.uint8)), stride

    def batch(self, run, count):
        """The stream is held while the batch is queued, so the host's speed plays no part."""
        for cycles in (60_000, 600_000):  # a call; the second is for peers that are slow to queue
            start, end = self.cupy.cuda.Event(), self.cupy.cuda.Event()
            with self.stream:
                _kernel("hold")((1,), (1,), (np.int64(cycles * count),))
                start.record()
                run(count)
                end.record()
            held = not start.done
            end.synchronize()
            if held or count == 1:
                break
        return self.cupy.cuda.get_elapsed_time(start, end) * 1000 / count

    def floor(self):
        """A plain copy of as many bytes as the frame has, 16 to a thread."""
        count = self.image.nbytes // 16
        # An element's output may be smaller than its input, so the copy has planes of its own.
        targets = [self.cupy.empty(self.image.nbytes, np.uint8) for _ in self.pairs]

        def run(calls):
            for i in range(calls):
                source, target = self.pairs[i % len(targets)][0][0], targets[i % len(targets)]
                arguments = (np.uint64(source.value), target, np.int32(count))
                _kernel("copy")((-(-count // 256),), (256,), arguments)

        return self.time(run)
