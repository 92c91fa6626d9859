"""A subpackage for each array library. A call enters there, and goes on to the engine."""
