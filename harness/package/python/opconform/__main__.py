"""The `opconform` command, and `python -m opconform`."""

import os
import signal
import sys

from . import _program


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(_program.BINARY, [_program.name(), *sys.argv[1:]], _program.environment())


if __name__ == "__main__":
    main()
