"""The `mopla` command, which is a program inside the package."""

import os
import sys

from ._library import PREFIX


def main() -> None:
    os.execv(PREFIX / "bin" / "mopla", ["mopla", *sys.argv[1:]])


if __name__ == "__main__":
    main()
