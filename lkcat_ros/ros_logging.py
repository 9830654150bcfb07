"""The library's log messages on the node's logger, and so on /rosout."""

from __future__ import annotations

import logging

from rclpy.node import Node


class _Forward(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to the line of the call, so each needs a line of its own.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def forward_logs(node: Node) -> None:
    for name in ("lkcat", "lkcat_ros"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Forward(node)], False
        logger.setLevel(logging.INFO)
