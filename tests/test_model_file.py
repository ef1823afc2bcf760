import json
from pathlib import Path

import numpy as np
import pytest

from oscdesign import ContinuousNet, InputError, Squash, load, performance
from oscdesign.disk import replacing

TYPED = {"format": "oscdesign", "version": 1, "family": "continuous", "W": [[1, 2], [3, 4]]}
TYPED["tau"] = [1, 2]


@pytest.mark.parametrize("name", ["eight-v1.json", "mixed-v1.json"])
def test_a_version_1_file_opens_whole(tmp_path, name):
    """These files are never regenerated: they stand for the models that users have saved."""
    path = Path(__file__).parent / "data" / name
    model = load(path)
    assert performance(model, model.target).p_ss > 99.9
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


def test_a_fit_is_saved_exactly(eight, tmp_path):
    eight.model.save(tmp_path / "eight.json")
    model = load(tmp_path / "eight.json")
    for key in ("W", "tau", "bias", "x0", "period", "channels"):
        assert np.array_equal(getattr(model, key), getattr(eight.model, key))
    assert np.array_equal(model.outputs(model.W), eight.model.outputs(model.W))
    assert np.array_equal(model.target.samples, eight.target.samples)
    assert model.notes["made"]["error"] == eight.error


def test_the_squash_is_saved(tmp_path):
    ContinuousNet([[1]], squash=Squash("alpha", 3)).save(tmp_path / "net.json")
    assert load(tmp_path / "net.json").squash == Squash("alpha", 3)


def test_a_typed_file_gets_defaults_and_keeps_its_own_keys(tmp_path):
    path = tmp_path / "net.json"
    path.write_text(json.dumps({**TYPED, "comment": "mine"}), encoding="utf-8-sig")
    model = load(path)
    assert (model.channels, model.squash, model.bias.tolist()) == (("x1", "x2"), Squash(), [0, 0])
    assert model.outputs(np.array([5, 6])).tolist() == [5, 6]
    model.save(path)
    assert json.loads(path.read_text())["comment"] == "mine"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a model file"),
        ({"version": 2}, "newer.*upgrade"),
        ({"version": "1"}, "whole number"),
        ({"family": "spiking"}, "family"),
        ({"W": None}, 'lacks the key "W"'),
        ({"W": []}, "W must be a matrix"),
        ({"W": [[]]}, "W must be 1×1"),
        ({"W": [["1", 2], [3, 4]]}, "real numbers"),
        ({"tau": [1, float("nan")]}, "not finite"),
        ({"tau": [[1, 2]]}, "tau must be a list of 2"),
        ({"tau": [[1, [2]]]}, "different lengths"),
        ({"Bias": [1, 1]}, 'did you mean "bias"'),
        ({"squash": "tanh"}, "must be an object"),
        ({"squash": {"name": "alpha"}}, "needs a value of alpha"),
        ({"readout": {"matrix": [[1]]}}, "readout matrix must be 1×2"),
        ({"channels": "ab"}, "list of names"),
        ({"x0": [1]}, "x0 must be a list of 2"),
        ({"target": {"period": 1}}, "must be an object"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    (tmp_path / "net.json").write_text(json.dumps(TYPED | change))
    with pytest.raises(InputError, match=f"net.json: .*{message}"):
        load(tmp_path / "net.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dt": None}, 'lacks the key "dt"'),
        ({"dt": 0}, "dt must be above 0"),
        ({"delays": 1.5}, "delays must be a whole number"),
        ({"delays": None, "delay": 1}, 'did you mean "delays"'),
        ({"delays": 2}, "layer 1's W must be 1×2"),
        ({"delays": 0}, "needs a recurrent layer"),
        ({"layers": []}, "needs a recurrent layer"),
        ({"layers": {}}, "list of layers"),
        ({"layers": [{"W": [[1]]}]}, "layer 1: it must be an object with bias"),
        ({"layers": [{"bias": [0]}]}, "needs W"),
        ({"layers": [{"bias": [0], "R": [[1, 2]]}]}, "layer 1: R must be 1×1"),
        ({"layers": [{"bias": [0], "W": [[1]], "activation": "elu"}]}, "logistic, relu, not"),
        ({"delays": 0, "layers": [{"bias": [0], "W": [[1]], "R": [[1]]}]}, "no delays feed it"),
        ({"x0": [1, 2]}, "x0 must be a list of 1"),
    ],
)
def test_a_damaged_discrete_file_is_refused(tmp_path, change, message):
    typed = {"format": "oscdesign", "version": 1, "family": "discrete", "dt": 1, "delays": 1.0}
    typed["layers"] = [{"W": [[1]], "bias": [0]}]
    (tmp_path / "net.json").write_text(json.dumps(typed | change))
    with pytest.raises(InputError, match=f"net.json: .*{message}"):
        load(tmp_path / "net.json")


@pytest.mark.parametrize(
    "content", [b"", b"[1]", b'{"format": "osc', b"\x80\x04\xff", b"[" * 10**5]
)
def test_what_is_not_a_json_object_is_refused(tmp_path, content):
    (tmp_path / "net.json").write_bytes(content)
    with pytest.raises(InputError, match="net.json"):
        load(tmp_path / "net.json")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "net.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    "extra",
    [
        {"I_ext": [1, 1]},
        {"act_fn": "relu"},
        {"b": [1, 1]},
        {"alpha": 2},
        {"activation": "relu"},
        {"theta": [1, 1]},
        {"I": 1},
        {"c": 0.5},
    ],
    ids=str,
)
def test_a_key_that_was_meant_for_the_equations_is_never_ignored(tmp_path, extra):
    (path := tmp_path / "net.json").write_text(json.dumps(TYPED | extra))
    with pytest.raises(InputError, match=f'"{next(iter(extra))}" does nothing'):
        load(path)
    # An earlier release may have saved such a note, and its file must still open.
    ContinuousNet([[1]]).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | extra))
    with pytest.warns(UserWarning, match="does nothing"):
        assert load(path).notes == extra


def test_notes_cannot_overwrite_the_model(tmp_path):
    notes = {"tau": 5, "W": "mine", "version": 9, "alpha": 1, "periods": [1], "other_notes": 2}
    ContinuousNet([[1]], tau=2, notes=notes).save(tmp_path / "net.json")
    model = load(tmp_path / "net.json")
    assert (model.tau, model.W, model.notes) == (2, 1, notes)


def test_a_key_given_twice_is_refused(tmp_path):
    (tmp_path / "net.json").write_text(json.dumps(TYPED)[:-1] + ', "tau": 3}')
    with pytest.raises(InputError, match='"tau" twice'):
        load(tmp_path / "net.json")


def test_a_squash_may_be_named():
    assert ContinuousNet([[1]], squash="tanh").squash == Squash()
    with pytest.raises(InputError, match="must be tanh, linear, logistic, relu or alpha"):
        ContinuousNet([[1]], squash=np.tanh)
