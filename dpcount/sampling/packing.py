"""A row of a few lanes as one vector, which a kernel takes for a single lane.

The compiler's own vector loops start at 16 lanes, and below that run one lane at a time. A kernel
that applies only +, - and * to its lanes compiles for a packed block unchanged.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model, typeof_impl

_LANES = range(2, 17)
_LEAST_N = 2**18  # Each number of lanes compiles anew, which a shorter stream cannot repay.
_LEAST_STEPS = 2**10  # To a block: a packed one takes longer to pass.
_INDEX = ir.IntType(32)


def worth_packing(lanes: int, n: int, steps: int) -> bool:
    return lanes in _LANES and n >= _LEAST_N and steps >= _LEAST_STEPS


def packed(block: np.ndarray) -> np.ndarray:
    """The same memory, as one column of rows."""
    return block.view(f"V{8 * block.shape[1]}").view(_Packed)


class _Packed(np.ndarray):
    pass


class _Row(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"row of {lanes}")
        self.lanes = lanes


@typeof_impl.register(_Packed)
def _type_of(block: _Packed, context: object) -> types.Array:
    return types.Array(_Row(block.itemsize // 8), 2, "C", aligned=False)


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    """A vector in registers, and an array in memory, where a vector of odd size would be padded."""

    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, ir.VectorType(ir.DoubleType(), row.lanes))

    def get_data_type(self) -> ir.Type:
        return ir.ArrayType(ir.DoubleType(), self.fe_type.lanes)

    def load_from_data_pointer(self, builder: Any, pointer: Any, align: object = None) -> Any:
        return builder.load(builder.bitcast(pointer, self.be_type.as_pointer()), align=8)

    def as_data(self, builder: Any, vector: Any) -> Any:
        array = self.get_data_type()(ir.Undefined)
        for lane in range(self.fe_type.lanes):
            array = builder.insert_value(array, builder.extract_element(vector, _INDEX(lane)), lane)
        return array


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    """Teach Numba one operation between two rows, or a row and a float."""

    @intrinsic
    def operate(typing: object, left: Any, right: Any) -> Any:
        row = left if isinstance(left, _Row) else right

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = (_spread(builder, value, row.lanes) for value in values)
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return row(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _Row) or isinstance(right, _Row):
            return lambda left, right: operate(left, right)
        return None

    for one in operators:
        overload(one)(choose)


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes)(None))


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
