"""Derivatives of the factorizations, in a library's own operations so that they have them too."""
