"""Turns the operator catalogue into headers, C wrappers and the support table."""
