"""The export's estimates for each class of board, beside counts from simulators.

The AVR's cycles are exact, from simavr. For the ARM cores, Unicorn counts instructions.
It needs Debian's simavr, gcc-avr, avr-libc and gcc-arm-none-eabi.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import unicorn
from common import CYCLES, heading, require_cycles, row

import oscdesign
from oscdesign.runtime.c.boards import BOARDS

TICKS = 60
# Cycles for an instruction, with loads, branches and the flash's wait states. These are assumed.
PER_INSTRUCTION = {"m0": 1.7, "m4": 1.7}
FLAGS = {"m0": "-mcpu=cortex-m0plus", "m4": "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"}
LOOP = f"""#include "cpg.h"
static cpg_state s;
static float out[CPG_OUTPUTS];
static void run(void) {{
    cpg_init(&s);
    cpg_step(&s, out);
    cpg_switch(&s, CPG_GAITS - 1, 9.0f);
#if CPG_LIMBS
    cpg_switch(&s, CPG_GAIT_PACE, 2.0f);
#endif
    for (int k = 0; k < {TICKS}; k++) {{
        begin();
#if CPG_FOLLOWED
        cpg_follow(&s, out);
#endif
        cpg_step(&s, out);
        end();
    }}
}}
"""
AVR = """#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdlib.h>
static volatile unsigned wraps;
ISR(TIMER1_OVF_vect) { wraps++; }
static void put(char c) { while (!(UCSR0A & _BV(UDRE0))); UDR0 = c; }
static void begin(void) { wraps = TCNT1 = 0; TCCR1B = 1; }
static void end(void) {
    unsigned count = TCNT1;
    char text[12];
    TCCR1B = 0;
    ultoa(65536UL * wraps + count, text, 10);
    put('#');
    for (char *c = text; *c; c++) put(*c);
    put('\\n');
}
%s
int main(void) { UCSR0B = _BV(TXEN0); TIMSK1 = 1; sei(); run(); put(10); cli(); sleep_mode(); }
"""
ARM = """static void begin(void) { *(volatile int *)0x40000000 = 0; }
static void end(void) { *(volatile int *)0x40000000 = 1; }
%s
__attribute__((section(".init"))) void start(void) { run(); *(volatile int *)0x40000000 = 2; }
"""


def shell(line, folder):
    done = subprocess.run(line.split(), cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def avr_cycles(folder):
    (folder / "main.c").write_text(AVR % LOOP)
    shell("avr-gcc -mmcu=atmega328p -Os -std=gnu11 main.c cpg.c -o avr.elf -lm", folder)
    printed = shell("simavr -m atmega328p -f 16000000 avr.elf", folder)
    return max(map(int, re.findall(r"#([0-9]+)", printed)))


def arm_instructions(folder, core):
    (folder / "main.c").write_text(ARM % LOOP)
    layout = "-nostartfiles -Wl,-e,start,--section-start=.init=0x8000,-Tdata=0x80000"
    shell(f"arm-none-eabi-gcc -Os -mthumb {FLAGS[core]} {layout} main.c cpg.c -lm", folder)
    shell("arm-none-eabi-objcopy -O binary a.out a.bin", folder)
    cpu, marks, done = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB), [], [0]

    def mark(cpu, offset, size, value, _):
        cpu.emu_stop() if value == 2 else marks.append(done[0])

    def count(*_):
        done[0] += 1

    cpu.mem_map(0, 0x100000)
    cpu.mem_write(0x8000, (folder / "a.bin").read_bytes())
    cpu.mmio_map(0x40000000, 0x1000, None, None, mark, None)
    cpu.reg_write(unicorn.arm_const.UC_ARM_REG_SP, 0x100000)
    cpu.reg_write(unicorn.arm_const.UC_ARM_REG_FPEXC, 1 << 30)  # switch the FPU on
    cpu.hook_add(unicorn.UC_HOOK_CODE, count)
    cpu.emu_start(0x8001, 0)
    return np.diff(marks)[::2].max()


def flash(folder):
    shell(f"arm-none-eabi-gcc -Os -mthumb {FLAGS['m4']} -c cpg.c", folder)
    return int(shell("arm-none-eabi-size cpg.o", folder).split()[6])


def compare(folder, name, gaits, dt, **options):
    cost = oscdesign.export(gaits, dt, folder, **options).cost
    cycles = {core: per * arm_instructions(folder, core) for core, per in PER_INSTRUCTION.items()}
    cycles["avr"] = avr_cycles(folder) if cost.fits(BOARDS["avr"]) else np.nan
    times = [
        f"{1e3 * cycles[key] / BOARDS[key].hertz:.3g} ({1e3 * cost.seconds_on(BOARDS[key]):.3g})"
        for key in ("avr", "m0", "m4")
    ]
    times[0] = "does not fit" if np.isnan(cycles["avr"]) else times[0]
    row(name, f"{1 / dt:g} Hz", *times, f"{flash(folder):,} ({cost.flash:,})", f"{cost.ram:,}")


if __name__ == "__main__":
    require_cycles()
    trot, walk = oscdesign.fit("trot", period=0.4), oscdesign.fit("walk", period=0.6, duty=0.7)
    gait, laikago = (oscdesign.fit(CYCLES / f"{n}.csv") for n in ("winter_normal", "laikago_trot"))
    heading("Export", "Loop", "AVR, ms", "M0+, ms", "M4F, ms", "Flash, bytes", "RAM, bytes")
    with tempfile.TemporaryDirectory() as scratch:
        for case, options in [
            (("A circle, 2 neurons", oscdesign.fit("circle", period=1, tol=0.1), 0.01), {}),
            (("A human stride, 8 neurons", gait, 0.01), {}),
            (("`trot`", trot, 0.02), {}),
            (("`trot` and `walk`, with limits", [trot, walk], 0.002), {"limits": (-1.2, 1.2)}),
            (("Laikago trot, 14 neurons", laikago, 0.002), {}),
            (("`trot --limbs`", oscdesign.fit("trot", period=0.5, limbs=True), 0.002), {}),
            (("A human stride, following its hip", gait, 0.01), {"follow": "hip"}),
            (("A discrete 6R", oscdesign.fit("eight", net="6R", period=1), 0.01), {}),
        ]:
            compare(Path(scratch), *case, **options)
