"""llama.cpp's Q4_K weights, in numpy.

Its own quantizer tries twenty scales for each group of weights, which takes many minutes for a
whole model. Refitting the scale by least squares comes close in a fraction of the time.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_GROUP, _GROUPS = 32, 8
_REFITS = 2


def q4_k(weights: Floats) -> NDArray[np.uint8]:
    """Pack rows whose length is a multiple of 256. A weight is stored as step * level - drop."""
    # One column for each group, so that every sum runs along contiguous memory.
    groups = np.ascontiguousarray(weights.reshape(-1, _GROUP).T)
    drop = np.maximum(-groups.min(axis=0), 0)
    step = (groups.max(axis=0) + drop) / 15.3
    mean = groups.mean(axis=0)
    for _ in range(_REFITS):
        levels = _levels(groups, step, drop)
        level = levels.mean(axis=0)
        spread = np.einsum("ij,ij->j", levels, levels) / _GROUP - level * level
        joint = np.einsum("ij,ij->j", levels, groups) / _GROUP - level * mean
        fitted = joint / np.maximum(spread, 1e-6)
        sound = (fitted > 0) & (spread > 1e-3) & (fitted * level >= mean)
        step, drop = np.where(sound, fitted, step), np.where(sound, fitted * level - mean, drop)

    (step_unit, steps), (drop_unit, drops) = _six_bits(step), _six_bits(drop)
    step = (step_unit.astype(np.float32) * steps).ravel()
    drop = (drop_unit.astype(np.float32) * drops).ravel()
    pairs = _levels(groups, step, drop).astype(np.uint8)
    packed = (pairs[:, 0::2] | pairs[:, 1::2] << 4).T.reshape(len(steps), -1)
    fields = [
        step_unit.view(np.uint8),
        drop_unit.view(np.uint8),
        steps[:, :4] | steps[:, 4:] >> 4 << 6,
        drops[:, :4] | drops[:, 4:] >> 4 << 6,
        steps[:, 4:] & 15 | drops[:, 4:] << 4,
        packed,
    ]
    return np.concatenate(fields, axis=1, dtype=np.uint8).reshape(len(weights), -1)


def _levels(groups: Floats, step: Floats, drop: Floats) -> Floats:
    levels = groups + drop
    levels *= 1 / np.maximum(step, 1e-20)
    return np.rint(levels, out=levels).clip(0, 15, out=levels)


def _six_bits(values: Floats) -> tuple[NDArray[np.float16], NDArray[np.uint8]]:
    """A half-precision unit for each block of eight values, and each value as a multiple of it."""
    blocks = values.reshape(-1, _GROUPS)
    unit = (blocks.max(axis=1, keepdims=True) / 63).astype(np.float16)
    multiples = np.rint(blocks / np.maximum(unit.astype(np.float32), 1e-20))
    return unit, multiples.clip(0, 63).astype(np.uint8)
