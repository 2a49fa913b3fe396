"""The channel counts and block sizes at which every element is tested."""

from dataclasses import dataclass

from stock import require_stock

CHANNELS = [1, 3, 64, 385, 1540]
# With each block size, a length of several blocks and a part of one.
FRAMES = {1: 1500, 37: 4000, 30000: 61000, "random": 6000}
# Up to 11 frames lie within the phase shift's look-ahead, 31 within the detector's, 33 within the zero-phase
# filter's padding, and about 700 within its margin.
SHORT_LENGTHS = [0, 1, 2, 10, 34, 500]


@dataclass(frozen=True)
class Shape:
    channels: int
    block: int | str
    most_frames: int = 10**9

    def __str__(self):
        return f"{self.channels}ch-{self.block}"

    @property
    def frames(self):
        return min(FRAMES[self.block], self.most_frames)

    def source(self, recording):
        if self.block != "random":
            return f"{recording.source} block-frames={self.block}"
        require_stock("rndbuffersize")
        # It cuts at any byte, so most blocks also end within a frame.
        return f"{recording.source} ! rndbuffersize seed=1 min=1 max={self.channels * 1000}"


EVERY = [Shape(channels, block) for channels in CHANNELS for block in FRAMES]
COVERING = [Shape(1, 30000), Shape(3, 1), Shape(64, 30000, 33000), Shape(385, 37, 2000), Shape(1540, "random", 1500)]
# Of those, the ones that take seconds on a Vulkan device that the CPU emulates.
SLOW_ON_VULKAN = [COVERING[1], COVERING[4]]
