"""Keep in step with an outside rhythm, read at every tick or as seldom as once in a cycle.

An alpha-beta filter tracks the rhythm's phase and rate. The net runs at that rate, and a little
faster or slower to close the gap. Times are in cycles of the net as it would run with no lock.
"""

from typing import NamedTuple

from oscdesign.runtime.loop.ops import Number, Ops, wrapped

BANDWIDTH = 12.0  # of the filter, per cycle: it sees a stall within a third of a cycle
JUMP = 0.15  # a reading this far off moves the phase, but says nothing of the rate
FASTEST, STALLED = 2.5, 0.1  # rates; under twice the second, the net slows to a halt
KP = 5.0  # the gain on the phase error, per cycle
# The limits of that correction. Waiting closes a gap sooner than hurrying does, so the net hurries
# only if it is less than CATCH_UP behind.
WAITING, HURRYING, CATCH_UP = 0.1, 1.5, 0.36
LAG, LETTING_GO = 0.03, 0.5  # time constants of the pace, with and without a lock
OVERDUE, PATIENCE = 1.5, 3.0  # cycles with no reading, until the lock is lost and until it lets go
IN_STEP = 0.05  # the most phase error, and doubt, of a lock that holds
FIRST_DOUBT = 0.09  # so that one more reading that agrees is enough


class Lock(NamedTuple):
    engaged: Number = 0.0
    pace: Number = 1.0  # the factor on the net's speed
    rate: Number = 1.0  # the rhythm's
    phase_error: Number = 0.0  # how far the rhythm is ahead
    since: Number = 0.0  # the last reading
    doubt: Number = FIRST_DOUBT  # a running mean of how far the readings are from the filter's

    def read(self, ops: Ops, ahead: Number) -> "Lock":
        surprise = wrapped(ahead - self.phase_error)
        # These gains damp the filter critically, however far apart the readings are.
        keep = 1 / (1 + BANDWIDTH * self.since)
        jumped = (self.engaged == 0) | (abs(surprise) > JUMP + self.since)
        alpha = ops.pick(jumped, 1.0, 1 - keep * keep)
        beta = ops.pick(jumped, 0.0, (BANDWIDTH * keep) ** 2 * self.since)
        rate = ops.clip(self.rate + beta * surprise, -FASTEST, FASTEST)
        phase_error = CATCH_UP - (CATCH_UP - self.phase_error - alpha * surprise) % 1
        doubt = self.doubt + (abs(surprise) - self.doubt) * self.engaged * alpha / 2
        return Lock(1.0, self.pace, rate, phase_error, 0.0, doubt)

    def after(self, ops: Ops, cycles: Number) -> "Lock":
        rate = self.rate * ops.clip(self.rate / STALLED - 1, 0.0, 1.0)
        # As a factor, the correction vanishes with the rate: a halted net stays where it is.
        correction = 1 + KP * self.phase_error / (1 + KP * rate * cycles)
        wanted = rate * ops.clip(correction, WAITING, HURRYING)
        lag = ops.pick(self.engaged > 0, LAG, LETTING_GO)
        pace = wanted + (self.pace - wanted) * lag / (lag + cycles)
        phase_error = self.phase_error + (self.rate - pace) * cycles
        since = self.since + cycles
        held = Lock(1.0, pace, self.rate, phase_error, since, self.doubt)
        free = Lock(pace=ops.pick(abs(pace - 1) < 1e-4, 1.0, pace))
        return ops.pick((self.engaged > 0) & (since * rate < PATIENCE), held, free)

    @property
    def is_sure(self) -> Number:
        """Whether the readings agree on the rate."""
        return self.doubt < IN_STEP

    @property
    def holds(self) -> Number:
        moving = (self.rate > 2 * STALLED) & (self.since * self.rate < OVERDUE)
        return self.is_sure & moving & (abs(self.phase_error) < IN_STEP)
