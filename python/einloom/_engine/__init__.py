"""Adapts one library's arrays, plans and runs. It knows the library only as a `Framework`."""
