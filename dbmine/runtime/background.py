"""Work that only saves time, done on another core. If it fails, nothing is lost."""

import atexit
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def run_once(module: str) -> None:
    """Run one of dbmine's modules in a process that ends with this one at the latest."""
    # In a frozen or embedded program, the executable is that program and not Python.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return
    with suppress(OSError):
        quiet = subprocess.DEVNULL
        # -P keeps the working directory off the path, so that nothing there is imported.
        process = subprocess.Popen([sys.executable, "-P", "-m", module], stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(process.wait)
        atexit.register(process.kill)
