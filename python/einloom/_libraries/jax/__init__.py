"""JAX's arrays."""

from einloom._libraries.jax.arrays import FRAMEWORK
from einloom._libraries.library import Library

LIBRARY = Library(FRAMEWORK)
