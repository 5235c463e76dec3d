"""One operator at a time, against onnxruntime."""

import numpy as np
import pytest
from network.graphs import END, Builder, measure_fields, runs, session

from tilewright.network.reading import read_network


def focus(g, x):
    """YOLOX's stem: four interleaved slices, each cut one axis at a time."""
    parts = [
        g.op("Slice", g.op("Slice", x, [row], [END], [2], [2]), [column], [END], [3], [2])
        for row in (0, 1)
        for column in (0, 1)
    ]
    return g.conv(g.op("Concat", *parts, axis=1), channels=(4, 1))


def half_size(g, x):
    return g.op("Div", g.op("Shape", x, start=2), [2, 2])


def unshuffle(g, x):
    rows, columns = g.op("Split", half_size(g, x), num_outputs=2, outputs=2)
    blocks = g.op("Reshape", x, g.op("Concat", [0, 1], rows, [2], columns, [2], axis=0))
    blocks = g.op("Transpose", blocks, perm=[0, 1, 3, 5, 2, 4])
    folded = g.op("Reshape", blocks, g.op("Concat", [0, 4], rows, columns, axis=0))
    return g.conv(folded, channels=(4, 1))


def shuffle(g, x):
    size = g.op("Shape", x, start=2)
    blocks = g.op("Reshape", g.conv(x, 1, channels=(1, 4)), g.op("Concat", [0, 2, 2], size, axis=0))
    blocks = g.op("Transpose", blocks, perm=[0, 3, 1, 4, 2])
    return g.op("Reshape", blocks, g.op("Concat", [0, 1], g.op("Mul", size, [2, 2]), axis=0))


def through_tokens(g, x, mix):
    tokens = g.op("Transpose", g.op("Reshape", x, [0, 1, -1]), perm=[0, 2, 1])
    return g.op("Reshape", g.op("Transpose", mix(tokens), perm=[0, 2, 1]), g.op("Shape", x))


def quantised(g, x):
    scale, zero = np.float32(0.001), np.uint8(0)
    levels = g.op("QuantizeLinear", x, scale, zero)
    weights = np.ones((1, 1, 3, 3), np.uint8), np.float32(1), zero
    levels = g.op("QLinearConv", levels, scale, zero, *weights, scale, zero, strides=[2, 2])
    return g.op("DequantizeLinear", levels, scale, zero)


def quantised_dynamically(g, x):
    levels, scale, zero = g.op("DynamicQuantizeLinear", x, outputs=3)
    sums = g.op("ConvInteger", levels, np.ones((1, 1, 5, 3), np.uint8), zero)
    return g.op("Mul", g.op("Cast", sums, to=1), scale)


def computed_padding(g, x):
    """Padding up to a multiple of 4, built from shapes as PyTorch's exporter builds it."""
    size = g.op("Cast", g.op("Gather", g.op("Shape", x), [3, 2]), to=1)
    four = np.float32(4)
    lacking = g.op("Sub", g.op("Mul", g.op("Ceil", g.op("Div", size, four)), four), size)
    after = g.op("Cast", g.op("Clip", lacking, np.float32(1)), to=7)
    zeros = g.op("Cast", g.op("ConstantOfShape", [2]), to=7)
    reverse = g.op("Slice", after, [-1], [-END], [0], [-1])
    before = g.op("Mul", g.op("Range", 0, 4, 1), g.op("Tile", [0, 1], [2]))
    before = g.op("Mul", before, g.op("Expand", g.op("Size", [7]), [4]))
    before = g.op("Where", g.op("Equal", before, 1), 0, before)
    return g.pool(g.op("Pad", x, g.op("Concat", before, zeros, reverse, axis=0)))


def in_strips(g, x):
    """YOLO12 cuts its tokens into strips of rows, and puts them back."""
    strips = g.op("Reshape", x, [0, 4, -1])
    turned = g.op("Transpose", g.op("Transpose", strips, perm=[2, 0, 1]), perm=[1, 2, 0])
    return g.op("Reshape", turned, g.op("Shape", x))


def resized(scale, mode, convention, **attributes):
    attributes |= {"mode": mode, "coordinate_transformation_mode": convention}
    return lambda g, x: g.resize(x, scale, **attributes)


ONE = np.ones((1, 1), np.float32)
LAYERS = {
    "dilated pool": lambda g, x: g.pool(x, 3, 2, dilations=[2, 3]),
    "unequal strides": lambda g, x: g.conv(x, (3, 7), (1, 2)),
    "strided dilation": lambda g, x: g.conv(x, 3, 2, dilations=[2, 4]),
    "transposed with gaps": lambda g, x: g.conv(x, 2, 4, 0, op="ConvTranspose", dilations=[1, 3]),
    "transposed, padded output": lambda g, x: g.conv(
        x, 3, 2, op="ConvTranspose", output_padding=[1, 1]
    ),
    "transposed upper": lambda g, x: g.conv(x, 3, 2, op="ConvTranspose", auto_pad="SAME_UPPER"),
    "transposed lower": lambda g, x: g.conv(x, 3, 2, op="ConvTranspose", auto_pad="SAME_LOWER"),
    "wrapped padding": lambda g, x: g.op("Pad", x, [1, 2], "", [-1], mode="wrap"),
    "crop": lambda g, x: g.op("Slice", x, [2, 1], [-1, -3], [2, 3]),
    "focus": focus,
    "computed padding": computed_padding,
    "in strips": in_strips,
    "space to depth": lambda g, x: g.conv(g.op("SpaceToDepth", x, blocksize=2), channels=(4, 1)),
    "unshuffle by reshaping": unshuffle,
    "shuffle by reshaping": shuffle,
    "resize to a computed size": lambda g, x: g.op(
        "Resize", x, "", "", half_size(g, x), axes=[2, 3], mode="linear"
    ),
    "linear layer on tokens": lambda g, x: through_tokens(g, x, lambda t: g.op("MatMul", t, ONE)),
    "einsum over channels": lambda g, x: g.op("Einsum", x, ONE, equation="bc...,dc->bd..."),
    "mean over channels": lambda g, x: g.op(
        "Unsqueeze", g.op("ReduceMean", x, [1], keepdims=0), [1]
    ),
    "gather a channel": lambda g, x: g.op("Unsqueeze", g.op("Gather", x, 0, axis=1), [1]),
    "squeeze the channel": lambda g, x: g.op("Unsqueeze", g.op("Squeeze", x, [1]), [-3]),
    "flatten and restore": lambda g, x: g.op("Reshape", g.op("Flatten", x), g.op("Shape", x)),
    "tile the channel": lambda g, x: g.conv(g.op("Tile", x, [1, 2, 1, 1]), channels=(2, 1)),
    "expand the channel": lambda g, x: g.conv(g.op("Expand", x, [1, 2, 1, 1]), channels=(2, 1)),
    "implicit einsum": lambda g, x: through_tokens(
        g, x, lambda t: g.op("Einsum", t, ONE, equation="...c,cd")
    ),
    "symmetric resize": resized(2, "linear", "half_pixel_symmetric"),
    "quantised": quantised,
    "quantised dynamically": quantised_dynamically,
    "cubic": resized(2, "cubic", "half_pixel"),
    "cubic on the grid": resized(2, "cubic", "asymmetric"),
    "linear by 4": resized(4, "linear", "pytorch_half_pixel"),
    "nearest up": resized(4, "nearest", "asymmetric", nearest_mode="ceil"),
    "nearest down": resized(0.5, "nearest", "half_pixel", nearest_mode="round_prefer_ceil"),
    "antialiased": resized(0.5, "linear", "half_pixel", antialias=1),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_between_two_convolutions_has_the_measured_field(layer, tmp_path):
    graph = Builder()
    output = graph.conv(LAYERS[layer](graph, graph.conv("image", 3, 2)))
    network = read_network(graph.save(tmp_path, output))
    (head,) = network.heads
    assert not head.unbounded
    for axis in "xy":
        ((width, offset),) = measure_fields(graph.model(output), axis, length=96)
        view = getattr(head, axis)
        assert (view.receptive_field, view.offset) == (width, pytest.approx(offset, abs=1e-3))
    runner = session(graph.model(output))
    sides = range(40, 48)
    assert [network.check(side).runs for side in sides] == [runs(runner, side) for side in sides]


def test_a_fused_convolution_sees_what_its_added_map_sees(tmp_path):
    plain, fused = Builder(), Builder()
    summed = plain.op("Add", plain.conv("image", 1), plain.conv("image", 7))
    added = fused.conv("image", 7)
    output = fused.op("FusedConv", "image", ONE[None, None], "", added, domain="com.microsoft")
    (head,) = read_network(fused.save(tmp_path, output)).heads
    assert [(head.receptive_field, head.x.offset)] == measure_fields(plain.model(summed), "x")


def test_an_old_split_takes_only_sides_that_it_can_halve(tmp_path):
    graph = Builder(opset=13)
    output = graph.conv(graph.op("Split", graph.conv("image"), axis=3, outputs=2)[0])
    network, runner = read_network(graph.save(tmp_path, output)), session(graph.model(output))
    assert [network.check(n).runs for n in (40, 41)] == [runs(runner, n) for n in (40, 41)]
    assert not network.check(41).runs


def test_a_gemm_on_cells_keeps_their_field(tmp_path):
    graph = Builder(opset=29)
    linear = through_tokens(graph, graph.conv("image", 5), lambda t: graph.op("Gemm", t, ONE))
    assert read_network(graph.save(tmp_path, linear)).heads[0].receptive_field == 5


def test_aligned_corners_give_the_widest_field_of_any_cell(tmp_path):
    graph = Builder(("batch", 1, 64, 64))
    coarse = graph.conv("image", 4, 4, 0)
    doubled = graph.resize(coarse, mode="linear", coordinate_transformation_mode="align_corners")
    output = graph.conv(graph.op("Add", doubled, graph.pool("image")))
    (head,) = read_network(graph.save(tmp_path, output)).heads
    ((width, _),) = measure_fields(graph.model(output), "x", length=64, across=64)
    assert (head.stride, head.receptive_field) == (2, width)


def test_opset_9_upsampling_and_padding(tmp_path):
    graph = Builder(opset=9)
    padded = graph.op("Pad", graph.conv("image", 3, 2), pads=[0, 0, 1, 2, 0, 0, 0, 0])
    output = graph.conv(graph.op("Upsample", padded, np.float32([1, 1, 2, 2])))
    (head,) = read_network(graph.save(tmp_path, output)).heads
    assert [(head.x.receptive_field, head.x.offset)] == measure_fields(graph.model(output), "x")


def attention(g, x):
    def mix(tokens):
        scores = g.op("MatMul", tokens, g.op("Transpose", tokens, perm=[0, 2, 1]))
        return g.op("MatMul", g.op("Softmax", scores, name="culprit"), tokens)

    return g.op("Add", x, through_tokens(g, x, mix))


def fused_attention(g, x):
    heads = {"q_num_heads": 1, "kv_num_heads": 1}
    return through_tokens(g, x, lambda t: g.op("Attention", t, t, t, name="culprit", **heads))


GLOBAL_LAYERS = {
    "attention": attention,
    "fused attention": fused_attention,
    "squeeze and excite": lambda g, x: g.op("Mul", x, g.op("GlobalAveragePool", x, name="culprit")),
    "mean of each row": lambda g, x: g.op("Mul", x, g.op("ReduceMean", x, [3], name="culprit")),
    "pool as wide as the map": lambda g, x: g.op("Mul", x, g.pool(x, 32, 32), name="culprit"),
    "mean and variance": lambda g, x: g.op("MeanVarianceNormalization", x, name="culprit"),
    "one cell resized": lambda g, x: g.op(
        "Add", x, g.resize(g.pool(x, 32, 32), 32, name="culprit")
    ),
    "instance norm": lambda g, x: g.op("InstanceNormalization", x, ONE[0], ONE[0], name="culprit"),
}


@pytest.mark.parametrize("layer", GLOBAL_LAYERS)
def test_global_layers_are_named_and_leave_the_local_field(layer, tmp_path):
    graph = Builder((1, 1, 64, 64), opset=23)
    output = graph.conv(GLOBAL_LAYERS[layer](graph, graph.conv("image", 3, 2)))
    (head,) = read_network(graph.save(tmp_path, output)).heads
    assert (head.stride, head.receptive_field) == (2, 7)
    assert "'culprit'" in head.unbounded_by


def test_a_norm_over_channels_is_local(tmp_path):
    graph = Builder()
    cells = graph.op("Transpose", graph.conv("image"), perm=[0, 2, 3, 1])
    output = graph.op("Softmax", graph.op("LayerNormalization", cells, ONE[0]))
    assert not read_network(graph.save(tmp_path, output)).heads[0].unbounded
