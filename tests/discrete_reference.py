"""A discrete net, RTRL and the Kalman trainers as plain NumPy loops, sharing no package code.

`layers` is a list of (units, recurrent, activation). The weights are the units' rows [W R bias].
"""

import numpy as np


def step(layers, delays, w, x, xp=np):
    """The next state and the last layer's output. `xp` may be jax.numpy, to differentiate it."""
    taps = x[len(x) - delays * layers[-1][0] :]
    y, kept, at, used = taps, [], 0, 0
    for units, recurrent, activation in layers:
        inputs = xp.concatenate([y, x[used : used + units * recurrent], xp.ones(1)])
        y = w[at : at + units * len(inputs)].reshape(units, -1) @ inputs
        y = y if activation == "linear" else xp.tanh(y)
        at, used, kept = at + units * len(inputs), used + units * recurrent, kept + [y] * recurrent
    return xp.concatenate([*kept, xp.concatenate([y, taps])[: len(taps)]]), y


def visible_places(layers, delays, visible):
    """The places in the state that hold the visible units' latest output, a row for each copy."""
    units, recurrent, _ = layers[-1]
    first_tap = sum(count for count, own, _ in layers if own)
    firsts = [first_tap - units] * recurrent + [first_tap] * (delays > 0)
    return np.array(firsts, int)[:, None] + np.arange(visible)


class Run:
    """A run under teacher forcing, with S = ∂x/∂w."""

    def __init__(self, layers, delays, visible, forcing, w, x):
        self.layers, self.visible, self.forcing = layers, visible, forcing
        self.w, self.x, self.S = w.copy(), x.copy(), np.zeros((len(x), len(w)))
        self.first_tap = len(x) - delays * layers[-1][0]
        self.places = visible_places(layers, delays, visible)
        self.columns, inputs, at = [], len(x) - self.first_tap, 0
        for units, recurrent, _ in layers:
            width = inputs + units * recurrent + 1
            self.columns.append(at + np.arange(units * width).reshape(units, width))
            inputs, at = units, at + units * width

    def step(self, teacher):
        """The visible outputs and their derivatives by the weights."""
        x, S, first_tap = self.x, self.S, self.first_tap
        y, dy, new_x, new_S, used = x[first_tap:], S[first_tap:], [], [], 0
        for (units, recurrent, activation), columns in zip(self.layers, self.columns, strict=True):
            own, matrix = slice(used, used + units * recurrent), self.w[columns]
            inputs = np.concatenate([y, x[own], [1]])
            y, dy = matrix @ inputs, matrix[:, :-1] @ np.concatenate([dy, S[own]])
            dy[np.arange(units)[:, None], columns] += inputs
            if activation == "tanh":
                y = np.tanh(y)
                dy *= (1 - y**2)[:, None]
            if recurrent:
                new_x, new_S, used = [*new_x, y], [*new_S, dy], used + units
        self.x = np.concatenate([*new_x, y, x[first_tap:]])[: len(x)]
        self.S = np.concatenate([*new_S, dy, S[first_tap:]])[: len(x)]
        self.x[self.places] += self.forcing * (teacher - self.x[self.places])
        self.S[self.places] *= 1 - self.forcing
        return y[: self.visible], dy[: self.visible]


def kalman(run, trainer, targets, Q=1e-4, rate=None):
    """Equations 4 to 7 of Hagner et al., or with `rate` their learning-rate form."""
    blocks = [slice(row[0], row[-1] + 1) for columns in run.columns for row in columns]
    blocks = [slice(0, len(run.w))] if trainer == "gekf" else blocks
    noises = [Q * np.eye(block.stop - block.start) for block in blocks]
    P, eye = [100 * np.eye(len(noise)) for noise in noises], np.eye(run.visible)
    for n, target in enumerate(targets):
        y, H = run.step(target)
        forget = min(0.999 + 4.5e-6 * n, 0.9999) if rate is None else 1
        eta = 1 if rate is None else min(rate + (1 - rate) * n / 2000, 1)
        PH = [p @ H[:, block].T / forget for p, block in zip(P, blocks, strict=True)]
        HPH = [H[:, block] @ ph for ph, block in zip(PH, blocks, strict=True)]
        for k, block in enumerate(blocks):
            K = PH[k] @ np.linalg.inv(eye / eta + (HPH[k] if trainer == "meka" else sum(HPH)))
            run.w[block] += K @ (target - y)
            P[k] = (P[k] - K @ (H[:, block] @ P[k])) / forget + noises[k]
    return P
