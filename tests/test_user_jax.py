"""A net inside a user's own JAX code."""

import subprocess
import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference

import oscdesign
from oscdesign import ContinuousNet


def cost(net):
    x = jax.lax.scan(lambda x, _: (net.advance(x, 0.05), None), jnp.asarray(net.x0), length=40)[0]
    return jnp.sum(net.outputs(x) ** 2)


@pytest.mark.parametrize(("family", "name"), [("flow", "W"), ("map", "R@2")])
def test_jit_vmap_and_grad(eights, family, name):
    net = eights[family]
    weights = net.params[name]

    def plain(flat):
        changed, x = net.with_params({name: flat.reshape(weights.shape)}), net.x0
        for _ in range(40):
            x = changed.advance(x, 0.05)
        return np.sum(changed.outputs(x) ** 2, keepdims=True)

    wanted = reference.numeric_jacobian(plain, weights.ravel()).reshape(weights.shape)
    with jax.enable_x64(True):
        assert np.allclose(jax.jit(jax.grad(cost))(net).params[name], wanted, 1e-5, 1e-6)
        by_weights = jax.grad(lambda w: cost(net.with_params({name: w})))(weights)
        assert np.allclose(by_weights, wanted, 1e-5, 1e-6)
        nets = [net, net.with_params({name: 0.9 * weights})]
        costs = jax.vmap(cost)(jax.tree.map(lambda *leaves: jnp.stack(leaves), *nets))
        assert np.allclose(costs, [plain(each.params[name])[0] for each in nets])


def test_a_net_can_be_built_from_traced_weights(published):
    def rate(make):
        return jax.grad(lambda W: make(W).rule(np.array([0.5, 0.0]))[0])(jnp.asarray(published.W))

    wanted = np.array([[-np.tanh(0.5) / 2, 0], [0, 0]])
    assert np.allclose(rate(lambda W: ContinuousNet(W, tau=2)), wanted)
    assert np.allclose(rate(lambda W: replace(published, W=W, tau=2 + 0 * W[0, 0])), wanted)


def test_a_trained_net_comes_back_without_its_old_claims(eights, tmp_path):
    net = eights["flow"]
    trained = jax.tree.map(lambda leaf, slope: leaf - 1e-6 * slope, net, jax.grad(cost)(net))
    assert trained.period is None and trained.channels == net.channels
    trained.save(tmp_path / "net.json")
    assert pytest.approx(net.W, abs=1e-3) == oscdesign.load(tmp_path / "net.json").W
    assert oscdesign.simulate(trained, cycles=1).t[-1] == pytest.approx(net.period, rel=0.011)


def test_jax_may_be_imported_last():
    code = (
        "import sys, oscdesign\n"
        "net = oscdesign.ContinuousNet([[1.0]])\n"
        "assert 'jax' not in sys.modules\n"
        "import jax\n"
        "assert jax.jit(lambda net: net.W.sum())(net) == 1"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
