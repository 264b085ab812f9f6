"""Starts the command line in a process of its own, where start-up is most of a small job."""

import gc
import sys


class _Unneeded:
    """The command line uses none of these, but pyarrow and numba import them wherever they are found."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name in ("pandas", "scipy", "cffi", "yaml"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def run() -> None:
    sys.meta_path.insert(0, _Unneeded)
    gc.set_threshold(1_000_000)  # Imports make many objects and no garbage.
    from dbmine.cli import main

    try:
        main()
    finally:
        gc.freeze()  # Likewise at exit.


if __name__ == "__main__":
    run()
