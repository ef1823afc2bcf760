"""Tune a limb network's gait in Gymnasium's Swimmer, with CMA-ES.

The search sets the speed, the two joints' delay and amplitudes, and the first phase. None of them
needs a new fit. Run it as `python examples/swimmer.py`.
"""

import cma
import gymnasium
import numpy as np

import oscdesign

STIFFNESS, DAMPING = 7.0, 0.2  # of the joints' position control
FIRST = [1.0, 0.4, 0.0, 0.7, 0.7]  # a guess
NET = oscdesign.fit("swim", segments=2, limbs=True, period=1.5).model
WORLD = gymnasium.make("Swimmer-v5")


def score(gait, seed=0):
    speed, delay, phase, *amplitudes = gait
    stepper = NET.stepper(WORLD.unwrapped.dt)
    stepper.reset(phase=phase)  # the first stroke sets its heading
    stepper.switch([0, delay % 1], cycles=0)
    seen, _ = WORLD.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        wanted = stepper.step(speed=speed, amplitude=amplitudes)
        torques = STIFFNESS * (wanted - seen[1:3]) - DAMPING * seen[6:8]
        seen, reward, _, ended, _ = WORLD.step(np.clip(torques, -1, 1))
        total += reward
    return total


def tune(generations=40):
    search = cma.CMAEvolutionStrategy(FIRST, 0.3, {"seed": 1, "verbose": -9})
    for generation in range(generations):
        gaits = search.ask()
        search.tell(gaits, [-score(gait, generation) for gait in gaits])
    return search.result.xfavorite


if __name__ == "__main__":
    best = tune()
    print("Speed {:.2f}, delay {:.2f}, phase {:.2f}, amplitudes {:.2f} and {:.2f}".format(*best))
    print(
        f"Mean score from ten new starts: {np.mean([score(best, 100 + k) for k in range(10)]):.0f}"
    )
