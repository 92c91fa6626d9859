"""The `einloom` command, which is a program inside this package."""

import os
import sys
from pathlib import Path

_PROGRAM = Path(__file__).parent / "bin" / "einloom"


def main() -> None:
    if not _PROGRAM.exists():
        sys.exit(
            "einloom: this installation has no program. Install a wheel, or build with "
            "-C cmake.define.EINLOOM_BUILD_CLI=ON, which needs CLI11, minizip and zlib"
        )
    os.execv(_PROGRAM, ["einloom", *sys.argv[1:]])


if __name__ == "__main__":
    main()
