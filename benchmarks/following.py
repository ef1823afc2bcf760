"""`follow` on one noisy hip angle, beside an adaptive-frequency oscillator.

The model is fitted to the free walking speed. The wearer walks at that or another speed's gait,
from a random phase. The sensor has 2° of noise, is up to 5° off, and gives 100 samples a second.
"""

import numpy as np
from common import SHARED, heading, require_cycles, row

import oscdesign
from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import wrapped

SPEEDS = SHARED / "data/speeds"
DT, STRIDES, SETTLED, RUNS = 0.01, 20, 8, 12
CADENCES = {
    "0.6": lambda t: 0.6 + 0 * t,
    "1": lambda t: 1 + 0 * t,
    "1.4": lambda t: 1.4 + 0 * t,
    "wandering from 0.6 to 1.4": lambda t: 1 + 0.4 * np.sin(2 * np.pi * t / 12),
    "jumping once, from 1 to 1.4": lambda t: np.where(t < 10.3, 1, 1.4),
    "jumping every 6 s between 0.7 and 1.3": lambda t: np.where(t // 6.3 % 2, 1.3, 0.7),
}
CASES = [("free", name) for name in CADENCES] + [("slow", "0.6"), ("fast", "1.4")]
CASES += [("very_slow", "0.6"), ("very_fast", "wandering from 0.6 to 1.4")]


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
    """Righetti's oscillator in Ronsse's form, which learns each harmonic's size and phase."""
    shape = fourier.harmonics(model.target.samples[:, 0])[:5]
    orders, scale, rate = np.arange(5), abs(shape[1]), 2 * np.pi / model.period
    sizes, phases, found = abs(shape), np.angle(shape), []
    for hip in hips:
        miss = (hip - sizes @ np.cos(phases)) / scale
        found.append((phases[1] - np.angle(shape[1])) / (2 * np.pi))
        pull = -miss * np.sin(phases)
        sizes, rate = sizes + DT * miss * scale * np.cos(phases), rate + DT * gains[1] * pull[1]
        phases = phases + DT * (orders * rate + gains[0] * pull)
    return np.array(found)


def shaped(model, hips, gains):
    """The same with the model's shape held fixed, so that it learns only a size and an offset."""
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
    """After the first strides."""
    return np.sqrt(np.mean(wrapped(found - true)[true > true[0] + SETTLED] ** 2))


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

    def median_error(peer, gains, runs):
        return np.median([rms(peer(model, hips, gains), true) for true, hips in runs])

    def best_gains(peer):
        grid = [(pull, k * pull**2) for pull in (2, 4, 8, 16, 32) for k in (0.06, 0.125, 0.25, 0.5)]
        return min(grid, key=lambda g: sum(median_error(peer, g, r[:3]) for r in trials.values()))

    peers = {peer: best_gains(peer) for peer in (adaptive, shaped)}
    heading("Wearer's gait", "Cadence", "Strides to lock", "`follow`", "Adaptive", "With the shape")
    for (name, cadence), runs in trials.items():
        found = [(*ours(model, hips), true) for true, hips in runs]
        errors = [np.median([rms(phases, true) for phases, _, true in found])]
        errors += [median_error(peer, gains, runs) for peer, gains in peers.items()]
        waits = [strides_to_lock(*each) for each in found]
        wait = f"{np.median(waits):.2f}, at most {max(waits):.2f}"
        row(name.replace("_", " "), cadence, wait, *(f"{error:.1%}" for error in errors))
