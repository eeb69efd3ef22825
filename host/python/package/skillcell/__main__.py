"""The `skillcell` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's handler would only set a flag that nothing reads until the command ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["skillcell", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
