"""The installed node at 200 ms a frame, which also says when it compiles, draws or turns its executor.

Its undo and its teaching have bugs.
"""

import signal
import time

from lkcat_ros import process


def announce(owner, name, text, delay=0.0):
    function = getattr(owner, name)

    def announced(*arguments, **options):
        print(f"probe: {text}", getattr(arguments[0], "__name__", ""), flush=True)
        time.sleep(delay)
        return function(*arguments, **options)

    setattr(owner, name, announced)


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, {*process.STOP_SIGNALS, process.FAILED})
    from numba.core.dispatcher import Dispatcher
    from rclpy.executors import Executor

    from lkcat.engine import Engine
    from lkcat_ros import outputs

    announce(Dispatcher, "compile", "compiles")
    announce(outputs, "draw_result", "draws")
    announce(Executor, "get_nodes", "turns")
    announce(Engine, "process", "processes", delay=0.2)
    Engine.move = lambda engine, direction: 1 / 0
    Engine.teach = lambda *arguments: 1 / 0
    process.main()
