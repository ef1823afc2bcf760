"""One long trajectory beside heyoka, diffrax and SciPy, all at a tolerance of 1e-8."""

import os
import subprocess
import sys

import numpy as np
from common import CYCLES, heading, least, require_cycles, row
from scipy.integrate import solve_ivp

import oscdesign

FLAG = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"


def cases():
    """Each net, with its times."""
    trot = oscdesign.fit(CYCLES / "laikago_trot.csv").model
    W = -np.array([[2, -1.2, 0], [1.9, 1.71, 1.15], [-4.75, 0, 1.1]])
    wild = oscdesign.ContinuousNet(W, x0=[0.1, 0.1, 0.1])
    return {
        "The trot, a million rows": (trot, 0.002 * np.arange(1_000_001)),
        "Three chaotic neurons, a million rows": (
            wild,
            0.25 * np.arange(1_000_001),
        ),
    }


def ours(net, times):
    return lambda: oscdesign.simulate(net, times[-1], times[1])


def heyoka(net, times):
    import heyoka as hy

    x = [hy.expression(f"x{i}") for i in range(net.size)]
    firing, system = [hy.tanh(state) for state in x], []
    for state, weights, bias, tau in zip(
        x, net.W.tolist(), net.bias.tolist(), net.tau.tolist(), strict=True
    ):
        terms = [-w / tau * s for w, s in zip(weights, firing, strict=True) if w]
        system.append((state, hy.sum([*terms, -1 / tau * state, hy.expression(bias / tau)])))
    solver = hy.taylor_adaptive(system, net.x0.copy(), tol=1e-8, fast_math=True)

    def run():
        solver.time, solver.state[:] = 0, net.x0
        return net.outputs(solver.propagate_grid(times)[-1])

    return run


def diffrax(net, times):
    import diffrax as dx
    import jax

    def solve(x0, times):
        controller, saveat = dx.PIDController(1e-8, 1e-10), dx.SaveAt(ts=times)
        term = dx.ODETerm(lambda t, x, _: net.velocity(x))
        options = {"saveat": saveat, "stepsize_controller": controller, "max_steps": None}
        return dx.diffeqsolve(
            term, dx.Tsit5(), 0, times[-1], None, x0, adjoint=dx.ForwardMode(), **options
        ).ys

    def run(compiled=jax.jit(solve)):  # noqa: B008
        with jax.enable_x64(True):
            return net.outputs(np.asarray(compiled(net.x0, times)))

    return run


def scipy(net, times):
    span, options = (0, times[-1]), {"rtol": 1e-8, "atol": 1e-10}
    return lambda: solve_ivp(lambda t, x: net.velocity(x), span, net.x0, "DOP853", times, **options)


def seconds(method, net, times):
    run = method(net, times)
    run()  # compiling is not counted
    return least(run)


if __name__ == "__main__":
    require_cycles()
    if sys.argv[1:] == ["plain"]:
        print(*(seconds(ours, *case) for case in cases().values()))
        raise SystemExit
    plain = subprocess.check_output([sys.executable, __file__, "plain"]).split()
    os.environ["XLA_FLAGS"] = FLAG
    heading("Run", "Ours", "Without XLA's flag", "heyoka", "diffrax", "SciPy")
    for (name, (net, times)), without in zip(cases().items(), plain, strict=True):
        own = seconds(ours, net, times)
        peers = [seconds(peer, net, times) for peer in (heyoka, diffrax)]
        peers.append(100 * seconds(scipy, net, times[: len(times) // 100]))
        row(
            name,
            f"{own:.2f} s",
            f"{float(without):.2f} s",
            *(f"{t:.3g} s, {t / own:.3g}×" for t in peers),
        )
