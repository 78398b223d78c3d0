"""Turn a recording of 4-bit complex samples into 4-bit spectra, on a GPU.

    python docs/examples/stream_fft.py recording spectra

Each frame is a header and 1,024 samples. Headers are kept, and never leave the host. Samples cross
the bus packed, both ways. While one lane computes, the others copy and the host reads and writes.
"""

import itertools
import sys
from typing import BinaryIO

import cupy

from anyarray import native

DTYPE = "complex_int4_be"  # one byte for each sample
HEADER_BYTES, SAMPLES = 32, 1024
LANES = 3


class Lane:
    """A stream, and the buffers for one block of frames."""

    def __init__(self, frames: int, last_fft: cupy.cuda.Event) -> None:
        self.stream, self.last_fft = cupy.cuda.Stream(non_blocking=True), last_fft
        self.pinned = native.empty((frames, HEADER_BYTES + SAMPLES), "uint8", device="cuda_host")
        self.count = 0  # frames under way

    def start(self, block: native.NativeArray) -> None:
        """Queue the work on a block. This does not wait for the GPU."""
        self.count = len(block)
        self.pinned[: self.count] = block
        payload = self.pinned[: self.count, HEADER_BYTES:].view(DTYPE)
        with self.stream:
            samples = cupy.empty(payload.shape, cupy.complex64)
            native.copyto(samples, payload, blocking=False)  # a 2-D copy, then a kernel to unpack
            # CuPy gives every stream the same plan, with one work area, so FFTs take turns.
            self.stream.wait_event(self.last_fft)
            spectra = cupy.fft.fft(samples, norm="ortho")
            self.last_fft.record()
            native.copyto(payload, native.quantize(spectra, DTYPE), blocking=False)

    def finish(self, out: BinaryIO) -> None:
        """Wait for the block under way, if there is one, and write it out."""
        self.stream.synchronize()
        self.pinned[: self.count].tofile(out)
        self.count = 0


def main(source: str, destination: str, *, block_frames: int = 4096) -> None:
    frames = native.memmap(source, "uint8", (-1, HEADER_BYTES + SAMPLES))
    last_fft = cupy.cuda.Event(disable_timing=True)
    lanes = itertools.cycle([Lane(block_frames, last_fft) for _ in range(LANES)])
    with open(destination, "xb") as out:
        for first in range(0, len(frames), block_frames):
            lane = next(lanes)
            lane.finish(out)
            lane.start(frames[first : first + block_frames])
        for lane in itertools.islice(lanes, LANES):  # oldest first
            lane.finish(out)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
