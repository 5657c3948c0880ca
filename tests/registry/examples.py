"""Calls of the ops that no oracle case reaches with ordinary inputs."""

import numpy as np

import tensorglass as tf
from oracle.observe import ramp
from tensorglass.graph import registry

V, M, IMAGE = ramp(2), ramp(3, 3), ramp(1, 4, 4, 2)
POSITIVE = np.abs(V)
EDGES = [[1, 1], [0, 2]]
SPARSE = np.int64([[0, 0], [0, 2], [2, 1]]), ramp(3), np.int64([3, 3])
OTHER_SPARSE = np.int64([[0, 2], [1, 1]]), POSITIVE, np.int64([3, 3])
MOMENTS = IMAGE.mean((0, 1, 2)), IMAGE.var((0, 1, 2))
GRU = ramp(3, 1), ramp(3, 2), ramp(3, 4), ramp(3, 2), ramp(4), V
LSTM = ramp(3, 1), ramp(3, 2), ramp(3, 2), ramp(3, 8), V, V, V, ramp(8)
GATES = [ramp(3, 2) / number for number in range(1, 9)]

# The op's name, and then the arguments of its function.
CALLS = [
    ("ApproximateEqual", M, M + M[0] * 1e-5),
    ("BatchNormWithGlobalNormalization", IMAGE, V, POSITIVE, V, V, 0.001, True),
    ("BatchToSpace", ramp(4, 2, 2, 1), EDGES, 2),
    ("BiasAddV1", IMAGE, V),
    ("BlockLSTM", 2, ramp(2, 3, 1), ramp(3, 2), ramp(3, 2), ramp(3, 8), V, V, V, ramp(8), 1.0, -1.0, True),
    ("BroadcastTo", ramp(2, 1), [2, 2, 3]),
    ("CentreLevels", np.uint8([0, 7, 255]), -1.0, 3.0),
    ("ClipByValue", M, -0.5, 0.5),
    ("Concat", 1, [M, M[:, :1]]),
    ("ConjugateTranspose", M + 1j * M.T, [1, 0]),
    ("DepthToSpace", ramp(1, 1, 2, 4), 2),
    ("Div", M, M[0]),
    ("DynamicPartition", M, [1, 0, 1], 2),
    ("DynamicStitch", [[0, 2], [1]], [M[:2], M[2:]]),
    ("EnsureShape", M, [None, 3]),
    ("FusedBatchNorm", IMAGE, V, V, V, POSITIVE),
    ("FusedBatchNormGrad", IMAGE[:, ::-1], IMAGE, V, *MOMENTS),
    ("FusedBatchNormGradV2", IMAGE[:, ::-1], IMAGE, V, *MOMENTS),
    ("FusedBatchNormV2", IMAGE, V, V, V, POSITIVE),
    ("GRUBlockCell", *GRU),
    ("GRUBlockCellGrad", *GRU, *GATES[:4]),
    ("Gather", M, [2, 0, 2]),
    ("Inv", V),
    ("InvGrad", V, POSITIVE),
    ("LSTMBlockCell", *LSTM, 1.0, -1.0, True),
    ("LSTMBlockCellGrad", *LSTM, *GATES, True),
    ("MatrixDiagPartV2", ramp(2, 3, 4), [-1, 2], 0.0),
    ("MatrixDiagV2", M, [-1, 1], -1, -1, 0.0),
    ("MatrixDiagV3", V, 1, 2, 4, 9.0),
    ("MatrixSetDiagV2", M, V, -1),
    ("MatrixSetDiagV3", M, M[:2], [0, 1]),
    ("MirrorPad", M, EDGES, "REFLECT"),
    ("MirrorPadGrad", ramp(4, 5), EDGES, "SYMMETRIC"),
    ("Ndtri", [0.1, 0.7]),
    ("NthElement", M, 1),
    ("Polygamma", 2.0, POSITIVE),
    ("PopulationCount", [0, 7, -1]),
    ("RandomGammaGrad", POSITIVE, POSITIVE[::-1]),
    ("Reverse", M, [False, True]),
    ("ScaleAndTranslate", IMAGE, [3, 5], [0.8, 1.3], [0.2, 0.0]),
    ("ScatterNdNonAliasingAdd", M, [[2], [2]], M[:2]),
    ("Snapshot", V),
    ("SoftmaxCrossEntropyWithLogits", M[:1], [[0.25, 0.25, 0.5]]),
    ("SoftplusGrad", V, POSITIVE),
    ("SpaceToBatch", IMAGE, EDGES, 2),
    ("ProductLevels", M * 100, -1.0, 3.0, 0.0, 2.0, tf.quint8, tf.quint8, tf.qint32),
    ("SpaceToDepth", IMAGE, 2),
    ("SparseAdd", *SPARSE, *OTHER_SPARSE, 0.0),
    ("SparseDenseCwiseAdd", *SPARSE, M),
    ("SparseDenseCwiseDiv", *SPARSE, M[0]),
    ("SparseDenseCwiseMul", *SPARSE, M[:, :1]),
    ("SparseFillEmptyRows", *SPARSE, 2.0),
    ("SparseReduceSum", *SPARSE, [1]),
    ("SparseReorder", SPARSE[0][::-1], *SPARSE[1:]),
    ("SparseSlice", *SPARSE, [0, 1], [3, 2]),
    ("SparseSoftmax", *SPARSE),
    ("SparseTensorDenseMatMul", *SPARSE, M, True, True),
    ("SparseToDense", SPARSE[0], SPARSE[2], SPARSE[1], 2.0),
    ("SplitV", M, [1, -1], 1, 2),
    ("TensorScatterAdd", M, [[2], [2]], M[:2]),
    ("TensorScatterSub", M, [[0, 1], [2, 2]], V),
    ("TensorScatterUpdate", M, [[0, 1], [2, 2]], V),
    ("TopK", M, 2),
    ("UnsortedSegmentMax", M, [1, 0, 1], 2),
    ("UnsortedSegmentMin", M, [1, 0, 1], 2),
]


def build():
    for name, *arguments in CALLS:
        registry.lookup(name)(*arguments)
