"""The attrs that ops gained after TensorFlow 1.15, each with the value that keeps the op as it was.

At that value, such an attr is left out of what we write, since 1.15 refuses a node with an attr that it
does not know. And it is passed over in what we read, if our op does not have it.
"""

import functools
import re
from typing import Any

import numpy as np

from tensorglass.graph import dtypes

ANY_VALUE = object()  # of an attr that is only a hint, and changes no result

_BY_OP_PATTERN: dict[str, dict[str, Any]] = {
    "AssignVariableOp": {"validate_shape": ANY_VALUE},
    "BatchMatMul(V2)?": {"grad_x": ANY_VALUE, "grad_y": ANY_VALUE},
    "CTCGreedyDecoder": {"blank_index": -1},
    "ConcatOffset": {"shape_type": dtypes.int32},
    ".*Dataset(V2)?|DatasetToSingleElement": {"metadata": ANY_VALUE, "replicate_on_split": ANY_VALUE},
    "DepthwiseConv2dNative.*|MaxPool(Grad)*": {"explicit_paddings": ()},
    "Dequantize": {"axis": -1, "narrow_range": False, "dtype": dtypes.float32},
    ".*Ftrl(V2)?": {"multiply_linear_by_lr": False},
    "FusedBatchNorm(V[23])?": {"exponential_avg_factor": 1.0},
    "GatherNd|.*ScatterNd.*|TensorScatter.*": {"bad_indices_policy": ""},
    "InitializeTableFromTextFile(V2)?": {"offset": 0},
    "I?RFFT([23]D)?": {"Treal": dtypes.float32, "Tcomplex": dtypes.complex64},
    "MapDataset": {"force_synchronous": ANY_VALUE},
    "MatMul": {"grad_a": ANY_VALUE, "grad_b": ANY_VALUE},
    "MergeV2Checkpoints": {"allow_missing_files": False},
    "PrefetchDataset": {"buffer_size_min": ANY_VALUE},
    "QuantizeAndDequantizeV[23]": {"axis": -1},
    "QuantizeV2": {"axis": -1, "narrow_range": False, "ensure_minimum_range": float(np.float32(0.01))},
    "ShuffleAndRepeatDataset": {"reshuffle_each_iteration": True},
    "SparseSegment.*": {"Tsegmentids": dtypes.int32, "sparse_gradient": False},
    "TensorListGetItem": {"Tshape": dtypes.int32},
    "TensorListSetItem": {"resize_if_index_out_of_bounds": False},
    "TensorSliceDataset": {"is_files": ANY_VALUE},
    "TopKV2": {"Tk": dtypes.int32, "index_type": dtypes.int32},
    "TridiagonalSolve": {"perturb_singular": False},
    "VarHandleOp": {"allowed_devices": ANY_VALUE, "debug_name": ANY_VALUE},
}


@functools.cache
def _of(op_type: str) -> dict[str, Any]:
    groups = [group for pattern, group in _BY_OP_PATTERN.items() if re.fullmatch(pattern, op_type)]
    return {name: value for group in groups for name, value in group.items()}


def changes_nothing(op_type: str, name: str, value: Any) -> bool:
    """Whether this attr is later than 1.15, and the op means the same without it."""
    later = _of(op_type)
    return name in later and (later[name] is ANY_VALUE or later[name] == value)
