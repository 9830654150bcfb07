"""Reports: one HTML file that needs no other file, script or network."""

from __future__ import annotations

import base64
from typing import Any

import jinja2

from lkcat import __version__


def jpeg_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def render_report(template: str, **values: Any) -> str:
    """Fill a template that extends `report.html`. All text is escaped, and the page can be saved as UTF-8."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("lkcat.views"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = pages.get_template(template).render({"version": __version__, "jpeg_uri": jpeg_uri, **values})
    return page.encode(errors="replace").decode()  # A file's name need not be valid Unicode.
