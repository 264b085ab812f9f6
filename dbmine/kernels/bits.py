"""Bit vectors, held as runs of int64 words inside flat arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dbmine.kernels.compiler import Array, inline

BLOCK = 8  # Vectors are padded to this many words, so that counting has no scalar tail.

_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(_WORD, BLOCK)


@inline
def words_for(bits: int) -> int:
    return (bits + 64 * BLOCK - 1) // (64 * BLOCK) * BLOCK


@inline
def set_bit(vectors: Array, start: int, bit: int) -> None:
    vectors[start + (bit >> 6)] |= 1 << (bit & 63)


@inline
def has_bit(vectors: Array, start: int, bit: int) -> int:
    return (vectors[start + (bit >> 6)] >> (bit & 63)) & 1


@intrinsic
def _lowest_bit(_typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def _popcount(_typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [address, cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)])

    return types.void(array, types.int64), generate


@intrinsic
def _load_word(_typing: Any, content: Any, at: Any) -> Any:
    """Eight bytes, from any place in an array of narrower integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(
                context, builder, builder.add(args[1], _WORD(64 // content.dtype.bitwidth - 1)), array.nitems
            )
        return builder.load(builder.bitcast(builder.gep(array.data, [args[1]]), _WORD.as_pointer()), align=1)

    return types.int64(content, types.int64), generate


def _block_at(context: Any, builder: Any, signature: Any, args: Any, argument: int, offset: Any) -> Any:
    """The address of a block in the vector that an array argument and the start after it give."""
    array = context.make_array(signature.args[argument])(context, builder, args[argument])
    first = builder.add(args[argument + 1], offset)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, builder.add(first, _WORD(BLOCK - 1)), array.nitems)
    return builder.bitcast(builder.gep(array.data, [first]), _BLOCK.as_pointer())


def _common_block(context: Any, builder: Any, signature: Any, args: Any, argument: int, offset: Any) -> Any:
    addresses = (_block_at(context, builder, signature, args, vector, offset) for vector in (argument, argument + 2))
    return builder.and_(*(builder.load(address, align=8) for address in addresses))


@intrinsic
def _intersect(
    _typing: Any, target: Any, at: Any, left: Any, left_at: Any, right: Any, right_at: Any, words: Any
) -> Any:
    """In explicit blocks, as LLVM's own unrolling is too wide for short vectors."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        with cgutils.for_range_slice(builder, _WORD(0), args[6], _WORD(BLOCK)) as (offset, _):
            place = context, builder, signature, args
            builder.store(_common_block(*place, 2, offset), _block_at(*place, 0, offset), align=8)

    return types.void(target, types.int64, left, types.int64, right, types.int64, types.int64), generate


@intrinsic
def _count_common(_typing: Any, left: Any, left_at: Any, right: Any, right_at: Any, words: Any) -> Any:
    """Popcount of two vectors' intersection."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def call(name: str, result: Any, value: Any) -> Any:
            kind = ir.FunctionType(result, [_BLOCK])
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{BLOCK}i64")
            return builder.call(function, [value])

        total = cgutils.alloca_once_value(builder, _BLOCK(None))
        with cgutils.for_range_slice(builder, _WORD(0), args[4], _WORD(BLOCK)) as (offset, _):
            common = _common_block(context, builder, signature, args, 0, offset)
            builder.store(builder.add(builder.load(total), call("ctpop", _BLOCK, common)), total)
        return call("vector.reduce.add", _WORD, builder.load(total))

    return types.int64(left, types.int64, right, types.int64, types.int64), generate


# numba supplies an intrinsic's first argument, which type checkers cannot know.
lowest_bit: Any = _lowest_bit
popcount: Any = _popcount
load_word: Any = _load_word
prefetch: Any = _prefetch
intersect: Any = _intersect
count_common: Any = _count_common
