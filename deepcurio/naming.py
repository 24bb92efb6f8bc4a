"""Users' names as parts of file names."""

import re


def slug(name: str) -> str:
    """Only letters, digits and hyphens, so that no name can leave its folder or mean something to a shell."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "unnamed"
