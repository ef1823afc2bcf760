"""Three standard central pattern generators, typed as they are published. It saves the two nets."""

import jax.numpy as jnp
import numpy as np

import oscdesign

# Beer (1995): τ dy/dt = −y + Σ w σ(y + θ). Our state is x = y + θ, and our W has the other sign.
w, theta = np.array([[4.5, 1], [-1, 4.5]]), np.array([-2.75, -1.75])
beer = oscdesign.ContinuousNet(
    W=-w,
    tau=1,
    bias=theta,
    squash="logistic",
    readout=oscdesign.Readout(np.eye(2), offset=-theta),
    channels=("y1", "y2"),
)

# Matsuoka (1985), with y = max(0, u). The fatigue v never falls below 0, so relu passes it whole.
#   τu du/dt = −u − β v − a y_other + s        τv dv/dt = −v + y
tau_u, tau_v, beta, a, s = 1, 12, 2.5, 1.5, 1
matsuoka = oscdesign.ContinuousNet(
    W=[[0, a, beta, 0], [a, 0, 0, beta], [-1, 0, 0, 0], [0, -1, 0, 0]],
    tau=[tau_u, tau_u, tau_v, tau_v],
    bias=[s, s, 0, 0],
    squash="relu",
    channels=("u1", "u2", "v1", "v2"),
    x0=[0.1, 0, 0, 0],  # equal halves would stay equal
)


# Wilson and Cowan (1972). Their sigmoid is outside the sum, so this is a Flow. Time is in ms.
def sigmoid(x, slope, threshold):
    return 1 / (1 + jnp.exp(-slope * (x - threshold))) - 1 / (1 + jnp.exp(slope * threshold))


def populations(state, p):
    e, i = state
    excited = sigmoid(p["c1"] * e - p["c2"] * i + p["P"], 1.3, 4)
    inhibited = sigmoid(p["c3"] * e - p["c4"] * i + p["Q"], 2, 3.7)
    most_e, most_i = sigmoid(jnp.inf, 1.3, 4), sigmoid(jnp.inf, 2, 3.7)
    return jnp.array([-e + (most_e - e) * excited, -i + (most_i - i) * inhibited]) / p["tau"]


wilson_cowan = oscdesign.Flow(
    populations,
    {"c1": 16, "c2": 12, "c3": 15, "c4": 3, "P": 1.25, "Q": 0, "tau": 8},
    bounds=[(0, 0.5), (0, 0.5)],
    channels=("E", "I"),
)

if __name__ == "__main__":
    for name, model in (("Beer", beer), ("Matsuoka", matsuoka), ("Wilson-Cowan", wilson_cowan)):
        cycle = oscdesign.analyze(model).cycle
        print(f"{name}: period {cycle.period:.5g}, Floquet multiplier {cycle.floquet:.2g}")
    print(oscdesign.sweep(wilson_cowan, {"P": np.linspace(0.5, 2.5, 9)}))
    beer.save("beer.json")
    matsuoka.save("matsuoka.json")
