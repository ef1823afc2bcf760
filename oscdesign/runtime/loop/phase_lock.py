"""Keep in step with an outside rhythm, read at every tick or as seldom as once in a cycle.

An alpha-beta filter tracks the rhythm's phase and rate. The net runs at that rate, and a little
faster or slower to close the gap. Times are in cycles of the net as it would run with no lock.
"""

from typing import NamedTuple

from oscdesign.numerics.arrays import wrapped
from oscdesign.runtime.loop.ops import Number, Ops

BANDWIDTH = 12.0  # of the filter, per cycle: it sees a stall within a third of a cycle
JUMP = 0.15  # a reading this far off moves the phase, but says nothing of the rate
SPARSE = 0.45  # readings this far apart are events
FASTEST, STALLED = 2.5, 0.1  # rates; under twice the second, the net slows to a halt
KP = 12.0  # the gain on the phase error, per cycle
SPREADING = 0.3  # a correction is spread over this share of the time between readings
# The limit of that correction. Waiting closes a gap sooner than hurrying does, so the net hurries
# only if it is less than CATCH_UP behind.
HURRYING, CATCH_UP = 1.6, 0.375
LAG, LETTING_GO = 0.02, 0.5  # time constants of the pace, with and without a lock
OVERDUE, PATIENCE = 1.5, 3.0  # cycles with no reading, until the lock is lost and until it lets go
IN_STEP = 0.05  # the most phase error, and doubt, of a lock that holds
FIRST_DOUBT = 0.09  # so that one more reading that agrees is enough
FORGIVEN = 0.3  # the doubt after a false or missed event, which takes two


class Lock(NamedTuple):
    engaged: Number = 0.0
    pace: Number = 1.0  # the factor on the net's speed
    rate: Number = 1.0  # the rhythm's
    phase_error: Number = 0.0  # how far the rhythm is ahead
    since: Number = 0.0  # the last reading
    doubt: Number = FIRST_DOUBT  # a running mean of how far the readings are from the filter's
    gap: Number = 1.0  # between the last two readings
    told: Number = 0.0  # the last one
    held: Number = 0.0  # how long the readings have been that, as a coarse sensor's are

    def read(self, ops: Ops, told: Number, own: Number) -> "Lock":
        since, rate, engaged = self.since, self.rate, self.engaged > 0
        surprise, held = wrapped(told - own - self.phase_error), self.held + since
        # A phase cannot say how many laps have passed. From event to event it is taken to be one,
        # but a lock that is sure forgives one event too few or too many, and then is sure no more.
        events = engaged & (self.gap > SPARSE)
        sparse, extra = events & (since > SPARSE), (rate * since + surprise - 0.25) // 1
        missed = sparse & self.is_sure & (extra == 1) & (abs(surprise) < JUMP)
        stray = events & self.is_sure & (rate * since < 0.65) & (abs(surprise) > JUMP)
        jumped = (self.engaged == 0) | (told != self.told) & (abs(surprise) > JUMP + held)
        surprise = surprise - ops.pick(missed, 0.0, ops.pick(sparse, extra, 0.0))
        # These gains damp the filter critically, however far apart the readings are.
        keep = 1 / (1 + BANDWIDTH * since)
        alpha = ops.pick(jumped, 1.0, 1 - keep * keep)
        beta = ops.pick(jumped, 0.0, (BANDWIDTH * keep) ** 2 * since)
        miss = ops.clip(abs(surprise), 0.0, JUMP)
        doubt = self.doubt + (miss - self.doubt) * engaged * alpha * 0.7
        later = self.set(
            ops,
            rate + beta * surprise,
            self.phase_error + alpha * surprise,
            ops.pick(missed, FORGIVEN, doubt),
            told,
            ops.pick(told == self.told, held, 0.0),
        )
        return ops.pick(stray, Lock(*self[:5], FORGIVEN, *self[6:]), later)

    def set(
        self,
        ops: Ops,
        rate: Number,
        ahead: Number,
        doubt: Number,
        told: Number = 0.0,
        held: Number = 0.0,
    ) -> "Lock":
        """From an estimate of the rhythm."""
        rate, phase_error = ops.clip(rate, -FASTEST, FASTEST), CATCH_UP - (CATCH_UP - ahead) % 1
        gap = ops.pick(self.engaged > 0, ops.clip(self.since, 0.0, 1.0), self.gap)
        return Lock(1.0, self.pace, rate, phase_error, 0.0, doubt, gap, told, held)

    def after(self, ops: Ops, cycles: Number) -> "Lock":
        rate = self.rate * ops.clip(self.rate / STALLED - 1, 0.0, 1.0)
        # As a factor, the correction vanishes with the rate: a halted net stays where it is.
        correction = 1 + self.phase_error / (1 / KP + rate * cycles + SPREADING * self.gap)
        wanted = rate * ops.clip(correction, 0.0, HURRYING)
        lag = ops.pick(self.engaged > 0, LAG, LETTING_GO)
        pace = wanted + (self.pace - wanted) * lag / (lag + cycles)
        phase_error = self.phase_error + (self.rate - pace) * cycles
        since = self.since + cycles
        held = Lock(1.0, pace, self.rate, phase_error, since, *self[5:])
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
