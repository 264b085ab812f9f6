"""Sixteen 32-bit integers at a time. Lists here are short, so a loop over one would spend most on its last branch.

LLVM maps the operations to whatever vector instructions the machine has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
LOWEST, HIGHEST = -(2**31), 2**31 - 1

_INT, _WORD = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_INT, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()


def _operation(typing: Callable[..., Any]) -> Any:
    """numba supplies an intrinsic's first argument, which type checkers cannot know."""
    return intrinsic(typing)


def _repeated(builder: Any, word: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), builder.trunc(word, _INT), _INT(0))
    return builder.shuffle_vector(one, one, _VECTOR(None))


def _address(context: Any, builder: Any, signature: Any, args: Any, first: Any, last: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_signed(">", last, first)):
            cgutils.do_boundscheck(context, builder, builder.add(args[1], builder.sub(last, _WORD(1))), array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), _VECTOR.as_pointer())


@_operation
def repeat(_typing: Any, value: Any) -> Any:
    return _LANES(types.int64), lambda context, builder, signature, args: _repeated(builder, args[0])


@_operation
def load(_typing: Any, array: Any, at: Any, first: Any, last: Any, filler: Any) -> Any:
    """Lane i is array[at + i] if first <= i < last, and otherwise that of `filler`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places, end = _VECTOR(list(range(LANES))), args[3]
        end = builder.select(builder.icmp_signed("<", end, _WORD(LANES)), end, _WORD(LANES))
        wanted = builder.and_(
            builder.icmp_signed(">=", places, _repeated(builder, args[2])),
            builder.icmp_signed("<", places, _repeated(builder, end)),
        )
        values = [_address(context, builder, signature, args, args[2], end), _INT(4), wanted, args[4]]
        kind = ir.FunctionType(_VECTOR, [value.type for value in values])
        name = f"llvm.masked.load.v{LANES}i32.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return _LANES(array, types.int64, types.int64, types.int64, _LANES), generate


@_operation
def store(_typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """All sixteen are written, so the array needs that much room past the ones that matter."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, _WORD(0), _WORD(LANES)), align=4)

    return types.void(array, types.int64, _LANES), generate


@_operation
def clamp(_typing: Any, lanes: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raised = builder.select(builder.icmp_signed("<", args[0], args[1]), args[1], args[0])
        return builder.select(builder.icmp_signed("<", raised, args[2]), raised, args[2])

    return _LANES(_LANES, _LANES, _LANES), generate


@_operation
def less(_typing: Any, lanes: Any, others: Any) -> Any:
    """A bit for each lane that is less than the other's."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(builder.icmp_signed("<", *args), ir.IntType(LANES)), _WORD)

    return types.int64(_LANES, _LANES), generate
