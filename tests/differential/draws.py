"""Random sizes, types and layouts."""

import random
from math import prod

from conformance.harness import BFLOAT16, DOUBLE, FLOAT, HALF, Strided, nchw, nhwc


class Draws(random.Random):
    """`most_work` scales every budget."""

    def __init__(self, seed, most_work=1.0):
        super().__init__(seed)
        self.most_work = most_work

    def one_of(self, *choices):
        return self.choice(choices)

    def chance(self, probability):
        return self.random() < probability

    def spread(self, low, high):
        """A whole number whose logarithm is uniform."""
        return int(low * ((high + 1) / low) ** self.random())

    def budget(self, most):
        """Of elements or products. Most problems are far smaller than the largest, so that more get run."""
        most = max(1, int(most * self.most_work))
        return self.spread(max(1, most // 300), most)

    def size(self, most):
        """Often at or beside a multiple of a vector or a block, where kernels change."""
        size = self.spread(1, max(1, most))
        if self.chance(0.5):
            unit = self.choice([unit for unit in (1, 8, 16, 32, 64, 256, 1024) if unit <= size][-2:])
            size = size // unit * unit + self.one_of(0, 0, 0, 1, -1)
        return max(1, min(size, most))

    def dims(self, rank, most_elements=300_000):
        """Any one axis may take nearly all of the elements."""
        dims, budget = [], self.budget(most_elements)
        for _ in range(rank - 1):
            dims.append(
                self.size(budget // prod(dims))
                if self.chance(0.3)
                else self.size(min(20, budget // prod(dims)))
            )
        dims.append(max(1, budget // prod(dims)))
        self.shuffle(dims)
        return tuple(dims)

    def float_type(self):
        return self.one_of(FLOAT, FLOAT, FLOAT, HALF, BFLOAT16, DOUBLE)

    def packed_layout(self):
        return self.one_of(nchw, nhwc)

    def layouts(self, count):
        """Mostly one packed layout for all, as in a network."""
        if self.chance(0.7):
            return (self.packed_layout(),) * count
        return tuple(self.packed_layout() if self.chance(0.5) else self._strided() for _ in range(count))

    def blend(self):
        """alpha and beta, in powers of two so that exact inputs still give exact results."""
        return self.one_of((1.0, 0.0), (1.0, 0.0), (1.0, 0.0), (1.0, 1.0), (-0.5, 0.0), (2.0, -0.25))

    def _strided(self):
        pitches = self.one_of((0,) * 8, (0, 1) * 4, (2, 0) * 4)
        return Strided(
            tuple(self.sample(range(8), 8)), pitches, self.one_of(1, 1, 2), self.one_of(None, 1, 7)
        )
