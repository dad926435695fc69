"""The process around the command line."""

import gc
import sys

INTERRUPTED = 130


def run() -> int:
    gc.set_threshold(100_000)  # Imports make many objects, and next to no garbage.
    try:
        from dpcount.cli import main

        return main()
    except KeyboardInterrupt:
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(run())
