"""The `einloom` command, which is a program inside this package."""

import os
import sys
from pathlib import Path

from einloom._toolkit import find_library

_PROGRAM = Path(__file__).parent / "bin" / "einloom"


def main() -> None:
    if not _PROGRAM.exists():
        sys.exit(
            "einloom: this installation has no program. Install a wheel, or build with "
            "-C cmake.define.EINLOOM_BUILD_CLI=ON, which needs CLI11, minizip and zlib"
        )
    # Only `info` loads cuSOLVER, which takes long.
    names = ["nvrtc", "cusolver"] if "info" in sys.argv[1:2] else ["nvrtc"]
    folders = [str(Path(path).parent) for path in map(find_library, names) if path]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [os.getenv("LD_LIBRARY_PATH"), *folders]))
    os.execv(_PROGRAM, ["einloom", *sys.argv[1:]])


if __name__ == "__main__":
    main()
