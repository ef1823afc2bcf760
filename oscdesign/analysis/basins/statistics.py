"""Figures on a scan's labels."""

import numpy as np

from oscdesign.values import Array

BOX = 5  # cells along the side of the squares that basin entropy counts in
_Z = 1.959964  # for 95%


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, which holds near 0 and 1 too."""
    middle = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * np.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return float(middle - half if count else 0), float(middle + half if count < total else 1)


def entropies(boxes: Array) -> Array:
    """−Σ p ln p over the labels in each row."""
    mixed = np.flatnonzero((boxes != boxes[:, :1]).any(axis=1))
    found = np.zeros(len(boxes))
    # The sum over labels of −p ln p is the mean over cells of −ln p.
    alike = sum(boxes[mixed] == column[:, None] for column in boxes[mixed].T)
    found[mixed] = -np.log(alike / boxes.shape[1]).mean(axis=1)
    return found


def grid_entropies(labels: Array) -> Array:
    """Those of a grid's whole squares."""
    side = min(BOX, len(labels))
    count = len(labels) // side
    bands = labels[: count * side, : count * side].reshape(count, side, count, side)
    return np.concatenate([entropies(band.swapaxes(0, 1).reshape(count, -1)) for band in bands])
