"""The few requests to the compiler and the processor that Python has no words for."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    """Of the element that the first two arguments name, counted from the array's first."""
    return builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Ask for an element before it is needed. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, arguments), cgutils.voidptr_t)
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, in every cache, as data

    return types.void(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def atomic_read(typing_context: Any, counters: Any, slot: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, counters, arguments), "seq_cst", 8)

    return types.int64(counters, types.intp), generate


def _atomic(operation: str) -> Any:
    """(counters, slot, number) changes a counter in one step, for all threads, and gives its old value."""

    def change(typing_context: Any, counters: Any, slot: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, counters, arguments)
            return builder.atomic_rmw(operation, address, arguments[2], "seq_cst")

        return types.int64(counters, types.intp, types.int64), generate

    change.__name__ = f"atomic_{operation}"
    return intrinsic(change)


atomic_add, atomic_set = _atomic("add"), _atomic("xchg")


@intrinsic  # type: ignore[untyped-decorator]
def compile_apart(typing_context: Any) -> Any:
    """Gives the function one body for all its callers, and promises that its arrays do not overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")
        for argument in builder.function.args:
            if isinstance(argument.type, ir.PointerType):
                argument.add_attribute("noalias")

    return types.void(), generate
