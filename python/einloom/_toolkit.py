"""NVIDIA's libraries, wherever pip, conda or a toolkit has put them."""


def find_library(name: str) -> str:
    """Loads it with those that it needs, and returns its path. Empty if there is none."""
    from cuda.pathfinder import load_nvidia_dynamic_lib

    try:
        return str(load_nvidia_dynamic_lib(name).abs_path or "")
    except (RuntimeError, OSError):
        return ""
