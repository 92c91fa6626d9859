"""Importing this registers einloom's PyTorch operators, which exported and traced programs need."""

from einloom._libraries.torch import einsum, linalg, ties  # noqa: F401
