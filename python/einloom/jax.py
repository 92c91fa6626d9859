"""Importing this registers einloom's handlers with XLA, which an exported program needs."""

from einloom._libraries import jax  # noqa: F401
