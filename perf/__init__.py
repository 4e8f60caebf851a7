"""Benchmarks beside the peers. `make bench` runs them."""
