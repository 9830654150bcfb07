"""One web page to watch the camera, ask for an object and teach new ones."""

from lkcat.views.console.server import Console

__all__ = ["Console"]
