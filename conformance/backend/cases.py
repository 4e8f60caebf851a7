"""Parameter lists of which only a part is recorded."""

import pytest


def cases(values, unrecorded):
    """`values` are names or functions, and `unrecorded` holds names."""
    return [
        pytest.param(
            value, marks=[pytest.mark.unrecorded] * (getattr(value, "__name__", value) in unrecorded)
        )
        for value in values
    ]
