"""`follow` on one noisy hip angle, beside an adaptive-frequency oscillator.

The model is fitted to the free walking speed. The wearer walks at that or another speed's gait,
from a random phase, with 2° of noise, a sensor that is mounted up to 5° off, and 100 samples a second.
"""

import numpy as np
from common import SHARED, heading, require_cycles, row

import oscdesign
from oscdesign.numerics import fourier

SPEEDS = SHARED / "data/speeds"
DT, STRIDES, SETTLED, RUNS = 0.01, 20, 8, 12
CADENCES = {
    "0.6": lambda t: 0.6 + 0 * t,
    "1": lambda t: 1 + 0 * t,
    "1.4": lambda t: 1.4 + 0 * t,
    "wandering from 0.6 to 1.4": lambda t: 1 + 0.4 * np.sin(2 * np.pi * t / 12),
    "jumping between 0.7 and 1.3": lambda t: np.where(t // 6.3 % 2, 1.3, 0.7),
}
CASES = [("free", name) for name in CADENCES] + [("slow", "0.6"), ("fast", "1.4")]
CASES += [("very_slow", "0.6"), ("very_fast", "wandering from 0.6 to 1.4")]


def wrapped(cycles):
    return (cycles + 0.5) % 1 - 0.5


def wearer(gait, cadence, seed):
    """The true phase, which is 0 at heel strike, and the measured hip."""
    rng, time = np.random.default_rng(seed), DT * np.arange(round(STRIDES / 0.6 / DT))
    phase = rng.random() + np.cumsum(cadence(time)) * DT
    phase = phase[phase < STRIDES]
    return phase, gait.at(phase)[:, 0] + rng.uniform(-5, 5) + rng.normal(0, 2, len(phase))


def ours(model, hips):
    stepper, found = model.stepper(DT), []
    for hip in hips:
        stepper.follow({"hip": hip})
        found.append((stepper.phase, stepper.locked))
        stepper.step()
    return np.transpose(found)


def adaptive(model, hips, gains):
    """Righetti's oscillator, in Ronsse's form, given the model's own harmonics to start from."""
    shape = fourier.harmonics(model.target.samples[:, 0])[:5]
    orders, scale = np.arange(5), abs(shape[1])
    phase, rate, size, offset, found = 0.0, 2 * np.pi / model.period, 1.0, 0.0, []
    for hip in hips:
        waves = shape * np.exp(1j * orders * phase)
        swing, slope = waves[1:].real.sum(), -(orders * waves.imag).sum()
        miss = (hip - shape[0].real - offset - size * swing) / scale
        found.append(phase / (2 * np.pi))
        phase += DT * (rate + gains[0] * miss * slope / scale)
        rate += DT * gains[1] * miss * slope / scale
        size, offset = size + DT * miss * swing / scale, offset + DT * miss * scale
    return np.array(found)


def rms(found, true):
    """After the first strides, and about its mean: another gait's hip peaks at another phase."""
    errors = wrapped(found - true)[true > true[0] + SETTLED]
    return np.sqrt(np.mean(errors**2)), errors.std()


def strides_to_lock(found, locked, true):
    """Until it says so and is within 5% of a stride, and stays so for a stride."""
    bad = true[(locked == 0) | (abs(wrapped(found - true)) > 0.05)] - true[0]
    return bad[np.argmax(np.diff(bad, append=np.inf) > 1)]


if __name__ == "__main__":
    require_cycles()
    model = oscdesign.fit(SPEEDS / "free.csv").model
    trials = {
        (name, cadence): [
            wearer(oscdesign.inspect(SPEEDS / f"{name}.csv").target, CADENCES[cadence], seed)
            for seed in range(RUNS)
        ]
        for name, cadence in CASES
    }

    def median_error(gains, runs):
        return np.median([rms(adaptive(model, hips, gains), true) for true, hips in runs], axis=0)

    grid = [
        (pull, share * pull**2) for pull in (4, 8, 16, 32) for share in (0.03, 0.06, 0.125, 0.25)
    ]
    best = min(grid, key=lambda gains: sum(median_error(gains, r[:3])[0] for r in trials.values()))
    heading("Wearer's gait", "Cadence", "Phase error", "Strides to lock", "Adaptive oscillator")
    for (name, cadence), runs in trials.items():
        found = [(*ours(model, hips), true) for true, hips in runs]
        errors = np.median([rms(phases, true) for phases, _, true in found], axis=0)
        waits = [strides_to_lock(*each) for each in found]
        both = ("{:.1%} ({:.1%})".format(*each) for each in (errors, median_error(best, runs)))
        row(
            name,
            cadence,
            next(both),
            f"{np.median(waits):.2f}, at most {max(waits):.2f}",
            next(both),
        )
