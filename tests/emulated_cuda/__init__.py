"""Tests of the emulated CUDA driver in native/emulated_cuda."""
