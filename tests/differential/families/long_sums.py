"""Sums of up to millions of equal terms, in every operation that adds."""

from conformance.legacy import long_sums


def check_any(cudnn, draw):
    terms = 4096 * max(1, int(draw.spread(32, 256) * draw.most_work))
    long_sums.SUMS[draw.choice(list(long_sums.SUMS))](cudnn, terms, draw.packed_layout())
