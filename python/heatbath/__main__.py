"""The `heatbath` command."""

import signal
import sys

from heatbath import _native


def main() -> int:
    # Until the command catches Ctrl-C itself, that must end the program at once.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run(["heatbath", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
