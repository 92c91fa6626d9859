"""Importing this registers einloom's PyTorch operators, which exported and traced programs need."""

from einloom._libraries.torch import einsum, linalg, sharding  # noqa: F401

sharding.register_if_imported()
