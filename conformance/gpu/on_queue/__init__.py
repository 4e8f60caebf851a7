"""Tests that run inside rig B, on a queue that they can stall."""
