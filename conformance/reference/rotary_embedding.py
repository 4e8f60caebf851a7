"""Rotary position embedding, as a product of complex numbers."""

from __future__ import annotations

import numpy as np

from ..harness.datatypes import Array


def rotated(x: Array, angles: Array) -> Array:
    """x is [..., token, feature] and the angles [token, angle]. Each angle turns two of the last features."""
    unturned, real, imaginary = np.split(x, [-2 * angles.shape[1], -angles.shape[1]], axis=-1)
    turned = (real + 1j * imaginary) * np.exp(1j * angles)
    return np.concatenate([unturned, turned.real, turned.imag], axis=-1)
