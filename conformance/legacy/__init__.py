"""Tests of the legacy (descriptor and call) API."""
