"""Tests of any libcudnn through its C ABI. See docs/conformance.md."""
