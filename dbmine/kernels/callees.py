"""Functions that only kernels call.

numba would optimise each one and make machine code of it, and then do both again inside every function that calls it.
Leaving both to the kernel saves a third of the time to compile.
"""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _LinkedOnly(JITCodeLibrary):
    """Code that is linked into its callers, and never run by itself."""

    def _optimize_final_module(self) -> None:
        """The kernel does it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> "_LinkedOnly":
        """numba would store the address of the function's environment in machine code, of which there is none."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """See `codegen`."""


class _Pipeline(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), "callee")


def _widened(kind: types.Type) -> types.Type:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) else kind


class Callee(CPUDispatcher):
    """Kernels share one compiled copy, whatever the width of their integers. Python calls the function itself."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = options | {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Pipeline)

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(_widened, args)), kws)
