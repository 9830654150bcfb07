"""The categorizer's process: the executor on one thread, and the main thread waiting for a signal."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING

from lkcat.compute.memory import reuse_large_blocks, share_one_heap

if TYPE_CHECKING:
    from rclpy.executors import Executor

    from lkcat_ros.categorizer import Categorizer

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
FAILED = signal.SIGUSR1
FAREWELL_SECONDS = 0.2
"""For which the executor runs on after the clean-up, to send the results of the goals that it ended."""
STOP_SECONDS = 1.5


def main() -> None:
    # Before any import starts a thread: then all threads inherit the mask, and no signal interrupts one.
    signal.pthread_sigmask(signal.SIG_BLOCK, {*STOP_SIGNALS, FAILED})
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    share_one_heap()
    reuse_large_blocks()
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    try:
        from lkcat_ros.categorizer import Categorizer
    except ImportError as error:
        sys.exit(f"lkcat: {error}; `ros2 run lkcat_ros prepare_robot` installs the Python packages")
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # Such as a parameter file that is not YAML.
        sys.exit(f"lkcat: {str(error).split(', at /')[0].splitlines()[0]}")
    node, executor, stop = Categorizer(), SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)
    thread = threading.Thread(target=_run, args=(node, executor, stop), name="executor", daemon=True)
    thread.start()
    failed = signal.sigwait({*STOP_SIGNALS, FAILED}) == FAILED
    stop.set()
    executor.wake()
    thread.join(STOP_SECONDS)
    if not thread.is_alive():
        node.destroy_node()
        rclpy.shutdown()
    # Compiling and learning cannot be interrupted, and are not waited for: the model is saved atomically.
    sys.stdout.flush()
    os._exit(int(failed))


def _run(node: Categorizer, executor: Executor, stop: threading.Event) -> None:
    from lkcat_ros.spinning import spin_until

    async def start() -> None:
        started = False
        try:
            started = await node.start()
        finally:
            if not started:
                os.kill(os.getpid(), FAILED)

    if node.settings.autostart:
        executor.create_task(start)
    spin_until(executor, stop)
    node.stop()
    deadline = time.monotonic() + FAREWELL_SECONDS
    while time.monotonic() < deadline:
        executor.spin_once(timeout_sec=FAREWELL_SECONDS / 4)
    node.on_cleanup()
