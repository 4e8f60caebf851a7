"""Tests that run inside rig A, on Intel's driver."""
