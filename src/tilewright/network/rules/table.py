"""Which rule each operator follows. To support another operator, add it here."""

from collections.abc import Callable

from tilewright.network.rules import (
    joining,
    mixing,
    reshaping,
    resizing,
    selecting,
    shapes,
    windows,
)
from tilewright.network.rules.call import Call
from tilewright.network.tensor import Tensor

Rule = Callable[[Call], Tensor | list[Tensor]]


def _on_inputs(rule: Rule, positions: slice) -> Rule:
    """A quantised operator is the plain one, with scales and zero points among its inputs."""
    return lambda call: rule(Call(call.node, call.inputs[positions]))


_FIRST_AND_FOURTH = slice(0, 4, 3)

_OPERATORS: list[tuple[Rule, str]] = [
    (windows.convolve, "Conv ConvInteger"),
    (windows.convolve_and_add, "FusedConv"),
    (windows.convolve_transposed, "ConvTranspose"),
    (windows.pool, "AveragePool LpPool MaxPool QLinearAveragePool"),
    (windows.pad, "Pad"),
    (resizing.resize, "Resize Upsample"),
    (resizing.depth_to_space, "DepthToSpace"),
    (resizing.space_to_depth, "SpaceToDepth"),
    (
        joining.pointwise,
        "Acos Acosh Asin Asinh Atan Atanh BatchNormalization BiasGelu Celu Cos Cosh "
        "DequantizeLinear Dropout Elu Erf Exp Expm1 FastGelu Gelu HardSigmoid HardSwish IsInf "
        "IsNaN LRN LeakyRelu Log Log1p Mish QLinearLeakyRelu QLinearSigmoid QuantizeLinear "
        "QuickGelu Relu Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Swish Tan Tanh "
        "ThresholdedRelu",
    ),
    (joining.elementwise, " ".join([*joining.ARITHMETIC, "Mean PRelu Xor"])),
    (joining.clip, "Clip"),
    (joining.cast, "Cast CastLike"),
    (joining.concatenate, "Concat"),
    (joining.quantise_dynamically, "DynamicQuantizeLinear"),
    (
        mixing.reduce,
        "ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
        "ReduceMin ReduceProd ReduceSum ReduceSumSquare",
    ),
    (mixing.pool_globally, "GlobalAveragePool GlobalLpPool GlobalMaxPool QLinearGlobalAveragePool"),
    (
        mixing.normalise,
        "GroupNormalization Hardmax InstanceNormalization LayerNormalization LogSoftmax "
        "LpNormalization MeanVarianceNormalization QLinearSoftmax RMSNormalization Softmax",
    ),
    (mixing.matmul, "MatMul MatMulInteger"),
    (mixing.gemm, "Gemm"),
    (mixing.einsum, "Einsum"),
    (mixing.attend, "Attention"),
    (reshaping.reshape, "Reshape"),
    (reshaping.flatten, "Flatten"),
    (reshaping.squeeze, "Squeeze"),
    (reshaping.unsqueeze, "Unsqueeze"),
    (reshaping.transpose, "Transpose"),
    (selecting.slice_, "Slice"),
    (selecting.split, "Split"),
    (selecting.gather, "Gather"),
    (selecting.top_k, "TopK"),
    (shapes.shape_of, "Shape"),
    (shapes.size_of, "Size"),
    (shapes.constant_of_shape, "ConstantOfShape"),
    (shapes.count_up, "Range"),
    (shapes.expand, "Expand"),
    (shapes.tile, "Tile"),
    (_on_inputs(windows.convolve, _FIRST_AND_FOURTH), "QLinearConv"),
    (_on_inputs(joining.elementwise, _FIRST_AND_FOURTH), "QLinearAdd QLinearMul"),
    (_on_inputs(joining.concatenate, slice(2, None, 3)), "QLinearConcat"),
    (_on_inputs(mixing.matmul, _FIRST_AND_FOURTH), "QLinearMatMul"),
    (_on_inputs(mixing.gemm, _FIRST_AND_FOURTH), "QGemm"),
]

RULES: dict[str, Rule] = {op: rule for rule, ops in _OPERATORS for op in ops.split()}
