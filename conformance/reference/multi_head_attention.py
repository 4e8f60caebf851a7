"""cuDNN's legacy attention layer, one query at a time. Data is [batch, beam, time, vector]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..harness import Array


@dataclass(frozen=True)
class Layer:
    """Sizes are of the queries, keys and values; projections also of the output, and 0 for none."""

    heads: int = 3
    sizes: tuple[int, int, int] = (5, 4, 6)
    projections: tuple[int, int, int, int] = (2, 2, 3, 5)
    biases: bool = True
    scale: float = 0.75

    @property
    def head_outputs(self) -> int:
        return self.projections[2] or self.sizes[2]

    @property
    def outputs(self) -> int:
        return self.projections[3] or self.heads * self.head_outputs

    def shapes(self) -> dict[str, tuple[int, int, int]]:
        """[head, row, column] of the weights that exist, such as Q_WEIGHTS and O_BIASES."""
        shapes = {}
        for name, rows, columns in zip(
            "QKVO", self.projections, [*self.sizes, self.head_outputs], strict=True
        ):
            if rows:
                shapes[f"{name}_WEIGHTS"] = (self.heads, rows, columns)
            if rows and self.biases:
                shapes[f"{name}_BIASES"] = (1 if name == "O" else self.heads, rows, 1)
        return shapes


class Pass:
    """A forward pass, with `out`. `visible[batch, beam, query, key]` says who attends to whom.

    Keys and values have one beam, or as many as the queries.
    """

    def __init__(
        self, layer: Layer, weights: dict[str, Array], data: Sequence[Array], visible: Array
    ) -> None:
        self._layer, self._weights, self._data = layer, weights, data
        self._q, self._k, self._v = (self._project(name, x) for name, x in zip("QKV", data, strict=True))
        scores = layer.scale * self._q @ self._k.swapaxes(-1, -2)
        terms = np.exp(scores - scores.max(-1, keepdims=True)) * visible[:, :, None]
        totals = terms.sum(-1, keepdims=True)
        self._p = terms / np.where(totals == 0, 1, totals)
        self._h = self._p @ self._v
        self.out = np.einsum("nbhtc,hrc->nbtr", self._h, self._matrix("O"))
        self.out += weights.get("O_BIASES", np.zeros(1)).ravel()

    def backward(self, dout: Array) -> tuple[list[Array], dict[str, Array]]:
        """The gradients of the queries, keys and values, and of the weights."""
        dw = {"O_WEIGHTS": np.einsum("nbtr,nbhtc->hrc", dout, self._h), "O_BIASES": dout.sum((0, 1, 2))}
        dh = np.einsum("nbtr,hrc->nbhtc", dout, self._matrix("O"))
        dp = dh @ self._v.swapaxes(-1, -2)
        ds = self._layer.scale * self._p * (dp - np.sum(dp * self._p, -1, keepdims=True))
        projected = [ds @ self._k, ds.swapaxes(-1, -2) @ self._q, self._p.swapaxes(-1, -2) @ dh]
        ddata = []
        for name, x, of_beams in zip("QKV", self._data, projected, strict=True):
            gradient = of_beams.sum(1, keepdims=True) if x.shape[1] == 1 else of_beams
            ddata.append(np.einsum("nbhtr,hrc->nbtc", gradient, self._matrix(name)))
            dw[f"{name}_WEIGHTS"] = np.einsum("nbhtr,nbtc->hrc", gradient, x)
            dw[f"{name}_BIASES"] = gradient.sum((0, 1, 3))
        return ddata, {kind: dw[kind].reshape(values.shape) for kind, values in self._weights.items()}

    def _matrix(self, name: str) -> Array:
        """Without a projection, every head sees the input itself, and the heads' outputs are joined."""
        layer = self._layer
        if f"{name}_WEIGHTS" in self._weights:
            return self._weights[f"{name}_WEIGHTS"]
        if name == "O":
            return np.stack(np.split(np.eye(layer.outputs), layer.heads, axis=1))
        return np.stack([np.eye(layer.sizes["QKV".index(name)])] * layer.heads)

    def _project(self, name: str, x: Array) -> Array:
        bias = self._weights.get(f"{name}_BIASES", np.zeros((1, 1, 1))).swapaxes(1, 2)
        return np.asarray(np.einsum("nbtc,hrc->nbhtr", x, self._matrix(name)) + bias)
