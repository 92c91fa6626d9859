"""CuPy's arrays."""

from einloom._libraries.cupy.arrays import FRAMEWORK
from einloom._libraries.library import Library

LIBRARY = Library(FRAMEWORK)
