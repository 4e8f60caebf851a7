"""Random problems from every family, compared with the float64 references. See docs/robustness.md."""
