"""Starting a program so that Ctrl-C ends it with one line, also in the middle of an import."""

from __future__ import annotations

import importlib
import signal
import sys

_INTERRUPTED = 128 + signal.SIGINT


def launch(module: str, remedy: str = "") -> None:
    """Import a module and run its `main`. `remedy` follows the message for a missing package."""
    interrupted = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def ignore_or_show(unraisable: sys.UnraisableHookArgs) -> None:
        """Python drops an interrupt that lands in a destructor or a callback, so it is sent again."""
        if unraisable.exc_type is KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        elif not interrupted:
            sys.__unraisablehook__(unraisable)

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGALRM, interrupt)
    sys.unraisablehook = ignore_or_show
    try:
        importlib.import_module(module).main()
    except BaseException as error:  # A compiled module turns an interrupt into whatever error it likes.
        if interrupted and not (isinstance(error, SystemExit) and not error.code):
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            print("lkcat: interrupted", file=sys.stderr)
            sys.exit(_INTERRUPTED)
        if remedy and isinstance(error, ModuleNotFoundError):
            sys.exit(f"lkcat: {error}; {remedy}")
        raise
