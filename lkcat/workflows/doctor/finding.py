"""What one check found."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "warning", "error"]
    """A note is about something optional. Only an error keeps lkcat from working."""
    subject: str
    message: str
    remedy: str = ""

    @classmethod
    def of_error(cls, subject: str, error: Exception, remedy: str) -> Finding:
        """lkcat's errors end with their remedy after a semicolon; `remedy` serves those that have none."""
        cause, _, advice = str(error).rpartition("; ")
        return cls("error", subject, cause, advice) if cause else cls("error", subject, advice, remedy)
