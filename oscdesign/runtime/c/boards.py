"""What an export costs in memory and time, and which class of board can keep up."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from oscdesign.runtime.loop.setup import Setup


class Board(NamedTuple):
    name: str
    hertz: float
    cycles: float  # for each operation on floats, with the loads and loops about it
    ram: int
    flash: int


# benchmarks/boards.py checks the cycles: in simavr for the AVR, and by counting instructions in an
# emulator for the next two. The M7 runs the M4F's instructions.
BOARDS = {
    "avr": Board("8-bit AVR at 16 MHz (Uno)", 16e6, 146, 2048, 32_256),
    "m0": Board("Cortex-M0+ at 48 MHz (Zero)", 48e6, 165, 32_768, 253_952),
    "m4": Board("Cortex-M4F at 64 MHz (Nano 33 BLE)", 64e6, 7.3, 262_144, 983_040),
    "m7": Board("Cortex-M7 at 600 MHz (Teensy 4)", 600e6, 7.3, 524_288, 2_031_616),
}
SHARE = 0.5  # of a tick that the step may take, which leaves room for speed, sensors and motors
# Of the functions, with arm-none-eabi-gcc -Os for a Cortex-M4, and what each part adds.
_CODE_BYTES, _PART_BYTES = 7200, {"LIMBS": 1200, "FOLLOWED": 2000}
_LIBRARY_BYTES = 14_000  # of flash, for the C library and a small program on the smallest board


@dataclass(frozen=True)
class Cost:
    """Sizes are in bytes. Operations are on floats, in a step at speed 1."""

    table_bytes: int
    code_bytes: int
    ram: int  # the size of the state
    stack: int  # an estimate, with a little for the program that calls the step
    operations: int  # on average
    most_operations: int  # in the longest, which with several gaits is during a switch

    @property
    def flash(self) -> int:
        """An estimate for a Cortex-M4, without the C library."""
        return self.table_bytes + self.code_bytes

    def seconds_on(self, board: Board) -> float:
        """Of the longest step."""
        return self.most_operations * board.cycles / board.hertz

    def fits(self, board: Board) -> bool:
        return self.ram + self.stack <= board.ram and self.flash + _LIBRARY_BYTES <= board.flash


def cost_of(setup: Setup, sizes: dict[str, int], of_nets: list[int], table_bytes: int) -> Cost:
    """`of_nets` holds the operations in one of each net's own steps."""
    outputs, states, gaits = sizes["OUTPUTS"], sizes["STATES"], sizes["GAITS"]
    signals, limbs, followed = sizes["SIGNALS"], sizes["LIMBS"], sizes["FOLLOWED"]
    recordings, unknowns = sizes["RECORDINGS"], 4 + followed
    words = [
        44 + 2 * states + 11 * outputs + 3 * sizes["FEET"] + 2 * sizes["SENSED"],
        gaits * (sizes["WIDTH"] + 4 * signals + 3),
        3 * recordings + 1 if recordings > 1 else 3,
        5 * limbs + 3 if limbs else 0,
        sizes["FILTERS"] * (unknowns**2 + unknowns + 1) + followed * (2 + sizes["KNOTS"]) + 6
        if followed
        else 0,
    ]
    ram, stack = 4 * sum(words), 450 + 16 * sizes["WIDTH"] + 12 * outputs
    bounds = 8 * (setup.governor.limits is not None) + 4 * (setup.governor.max_rate is not None)
    playing = (12 * recordings + (recordings > 1)) * outputs + 12
    each_tick = (26 + bounds) * outputs + states + 12 * recordings + 30
    if limbs:  # a sine and a cosine each, while they slide
        each_tick += 50 * limbs
    if followed:
        each_channel = unknowns**2 + 11 * unknowns + 5 * gaits * recordings + 40
        each_tick += sizes["FILTERS"] * (18 * unknowns + 25 + followed * each_channel)
        each_tick += 22 * outputs + 90 * max(limbs, 1)  # braking, and the net's own phase
    steps = [setup.dt / gait.playback.runner.step for gait in setup.prepared]
    mean = playing + max(count * cost for count, cost in zip(steps, of_nets, strict=True))
    # In a switch two nets play, and at worst both at the higher frequency.
    cycles = setup.dt / (2 * setup.longest_tick)
    most = [
        playing + math.ceil(cycles * gait.playback.lap - 1e-9) * cost
        for gait, cost in zip(setup.prepared, of_nets, strict=True)
    ]
    code = _CODE_BYTES + sum(size for part, size in _PART_BYTES.items() if sizes[part])
    return Cost(
        table_bytes, code, ram, stack, round(each_tick + mean), each_tick + sum(sorted(most)[-2:])
    )
