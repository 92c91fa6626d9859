"""NumPy's arrays."""

from einloom._libraries.library import Library
from einloom._libraries.numpy.arrays import FRAMEWORK

LIBRARY = Library(FRAMEWORK)
