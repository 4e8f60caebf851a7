"""Tests of the harness itself: a check that cannot fail proves nothing."""
