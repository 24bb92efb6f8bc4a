"""Runs source code as `__main__`, without the start-up time of a new process."""

import sys
from pathlib import Path
from types import ModuleType


def run_as_script(source, is_notebook=False):
    """Return the script's globals. A notebook has no file."""
    module, original = ModuleType("__main__"), sys.modules["__main__"]
    if not is_notebook:
        module.__file__ = str(Path("script.py").resolve())
        Path(module.__file__).write_text(source)
    sys.modules["__main__"] = module
    try:
        exec(source, vars(module))
    finally:
        sys.modules["__main__"] = original
    return vars(module)
