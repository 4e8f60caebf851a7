"""Attention, and the operations from which graphs spell it out."""
