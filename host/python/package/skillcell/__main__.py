"""The `skillcell` command."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # Python's handler would only set a flag that nothing reads until the command ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `connect` writes this path into a client's settings.
    program = sys.argv[0] if os.path.basename(sys.argv[0]) == "skillcell" else "skillcell"
    sys.exit(_native.main([program, *sys.argv[1:]]))


if __name__ == "__main__":
    main()
