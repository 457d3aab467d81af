"""Smooth tables of ln P as bytes that compress well."""

import numpy as np

from ..arrays import Array

# Differences of a smooth table are small integers, whose upper bytes compress to nothing.
DIFFERENCED_AXES = (-2, -2, -2, -1, -1)


def pack(values: Array, quantum: float) -> np.ndarray:
    """Round `values`, of shape (..., z, k), to multiples of `quantum`, and encode them as bytes.

    The result has the shape (4, ..., z, k), with one plane for each byte of an integer.
    """
    counts = np.round(values / quantum).astype(np.int64)
    for axis in DIFFERENCED_AXES:
        counts = np.diff(counts, axis=axis, prepend=0)
    unsigned = (2 * np.abs(counts) - (counts < 0)).astype("<u4")
    return np.moveaxis(unsigned[..., None].view(np.uint8), -1, 0).copy()


def unpack(planes: np.ndarray, quantum: float) -> Array:
    """Decode the byte `planes` that `pack` made with this `quantum`, to the shape (..., z, k)."""
    unsigned = np.moveaxis(planes, 0, -1).copy().view("<u4")[..., 0].astype(np.int64)
    counts = np.where(unsigned % 2, -(unsigned + 1) // 2, unsigned // 2)
    for axis in DIFFERENCED_AXES:
        counts = np.cumsum(counts, axis=axis)
    return counts * quantum
