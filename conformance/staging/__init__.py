"""Tests of memory that a CUDA driver owns, on the test driver in harness/cuda_driver.c."""
