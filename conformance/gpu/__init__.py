"""Tests of the Intel GPU engine, which run on the rigs."""
