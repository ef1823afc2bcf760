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
_CODE_BYTES = 6300  # of the functions, with arm-none-eabi-gcc -Os for a Cortex-M4
_LIBRARY_BYTES, _STACK_BYTES = 14_000, 500  # what else the smallest board needs


@dataclass(frozen=True)
class Cost:
    """Sizes are in bytes. Operations are on floats, in a step at speed 1."""

    table_bytes: int
    ram: int  # the size of the state
    operations: int  # on average
    most_operations: int  # in the longest, which with several gaits is during a switch

    @property
    def flash(self) -> int:
        """An estimate for a Cortex-M4, without the C library."""
        return self.table_bytes + _CODE_BYTES

    def seconds_on(self, board: Board) -> float:
        """Of the longest step."""
        return self.most_operations * board.cycles / board.hertz

    def fits(self, board: Board) -> bool:
        return self.ram + _STACK_BYTES <= board.ram and self.flash + _LIBRARY_BYTES <= board.flash


def cost_of(setup: Setup, sizes: dict[str, int], of_nets: list[int], table_bytes: int) -> Cost:
    """`of_nets` holds the operations in one of each net's own steps."""
    outputs, states, gaits = sizes["OUTPUTS"], sizes["STATES"], sizes["GAITS"]
    track = sizes["WIDTH"] + 4 * (outputs + 2) + 3
    ram = 4 * (36 + 2 * states + gaits * track + 12 * outputs + 3 * sizes["FEET"])
    bounds = 8 * (setup.governor.limits is not None) + 4 * (setup.governor.max_rate is not None)
    playing, each_tick = 12 * outputs + 12, (26 + bounds) * outputs + states + 40
    steps = [setup.dt / gait.playback.runner.step for gait in setup.prepared]
    mean = playing + max(count * cost for count, cost in zip(steps, of_nets, strict=True))
    # In a switch two nets play, and at worst both at the higher frequency.
    cycles = setup.dt * setup.frequencies.max()
    most = [
        playing + math.ceil(cycles * gait.playback.lap - 1e-9) * cost
        for gait, cost in zip(setup.prepared, of_nets, strict=True)
    ]
    return Cost(table_bytes, ram, round(each_tick + mean), each_tick + sum(sorted(most)[-2:]))
