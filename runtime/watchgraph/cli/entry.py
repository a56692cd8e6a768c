"""The installed command."""

import signal


def main() -> None:
    # Nothing needs cleaning up yet, so Ctrl-C may end the process at once, with no traceback from an import.
    before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from watchgraph.cli.main import main

    signal.signal(signal.SIGINT, before)
    main()
