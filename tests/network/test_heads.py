import numpy as np
import onnx
import pytest
from network.graphs import Builder, decode, measure_fields, pyramid
from onnx import helper

from tilewright.errors import DataError, UsageError
from tilewright.network.reading import read_network


def strides(path, features=()):
    return [head.stride for head in read_network(path, features).heads]


def test_heads_are_found_behind_decoding_and_nms(tmp_path):
    graph = Builder()
    heads = pyramid(graph)
    measured = measure_fields(graph.model(*heads), "x", length=384, across=32, cells=32)
    rows = graph.conv(graph.op("Unsqueeze", decode(graph, heads), [1]), 1)
    kept = graph.op("NonMaxSuppression", rows, rows)
    output = graph.op("Plugin", graph.op("Gather", rows, kept), domain="vendor")
    found = read_network(graph.save(tmp_path, output)).heads
    assert [(head.stride, head.maps) for head in found] == [
        (stride, (name,)) for stride, name in zip((8, 16, 32), heads, strict=True)
    ]
    assert [(head.receptive_field, head.x.offset) for head in found] == measured


def test_maps_of_one_stride_are_one_head_with_the_widest_field(tmp_path):
    graph = Builder()
    stem = graph.pool("image")
    (head,) = read_network(graph.save(tmp_path, graph.conv(stem, 1), graph.conv(stem, 5))).heads
    assert (len(head.maps), head.receptive_field) == (2, 10)


def test_a_prototype_map_is_no_head(tmp_path):
    graph = Builder()
    heads = pyramid(graph)
    prototypes = graph.conv(graph.resize(heads[0]))
    assert strides(graph.save(tmp_path, decode(graph, heads), prototypes)) == [8, 16, 32]
    assert strides(graph.save(tmp_path, *heads, prototypes)) == [4, 8, 16, 32]


def test_a_classifier_has_its_last_map_for_a_head(tmp_path):
    graph = Builder()
    pooled = graph.op("Flatten", graph.op("GlobalAveragePool", graph.conv("image", 5, 4)))
    output = graph.op("Gemm", pooled, np.ones((9, 1), np.float32), transB=1)
    (head,) = read_network(graph.save(tmp_path, output)).heads
    assert (head.stride, head.receptive_field, head.unbounded) == (4, 5, False)


def test_attention_in_a_decoder_makes_its_heads_unbounded(tmp_path):
    graph = Builder()
    tokens = decode(graph, pyramid(graph))
    scores = graph.op("MatMul", graph.op("Transpose", tokens, perm=[0, 2, 1]), tokens)
    output = graph.op("MatMul", tokens, graph.op("Softmax", scores))
    assert [head.unbounded for head in read_network(graph.save(tmp_path, output)).heads] == [
        True
    ] * 3


def test_channels_last_input(tmp_path):
    graph = Builder((1, "height", "width", 1))
    output = graph.conv(graph.op("Transpose", "image", perm=[0, 3, 1, 2]), (3, 7), (2, 4))
    (head,) = read_network(graph.save(tmp_path, output)).heads
    assert (head.y.stride, head.y.receptive_field) == (2, 3)
    assert (head.x.stride, head.x.receptive_field) == (4, 7)
    assert (head.stride, head.receptive_field) == (4, 3)


def test_a_branch_body_leads_back_to_the_heads(tmp_path):
    graph = Builder()
    inner = helper.make_node("Identity", [decode(graph, pyramid(graph))], ["inner"])
    body = helper.make_graph([inner], "body", [], [helper.make_empty_tensor_value_info("inner")])
    output = graph.op("If", True, then_branch=body, else_branch=body)
    assert strides(graph.save(tmp_path, output)) == [8, 16, 32]


def test_features_are_named_by_tensor_node_or_module(tmp_path):
    graph = Builder()
    first = graph.conv("image", 3, 2, name="stem")
    second = graph.conv(first, 3, 2, name="/layer1/0/Conv")
    third = graph.conv(graph.conv(second, 3, 2, name="/layer1/1/Conv"), 3, 2, name="/layer10/Conv")
    path = graph.save(tmp_path, graph.op("Flatten", graph.op("Mystery", third), name="flat"))
    assert strides(path, [third, "stem", "layer1", second]) == [2, 4, 8, 16]
    with pytest.raises(UsageError, match="similar names: stem_out"):
        read_network(path, ["stem_ou"])
    with pytest.raises(DataError, match="Mystery"):
        read_network(path, ["flat"])


def test_a_named_tensor_must_be_a_map(tmp_path):
    graph = Builder()
    output = graph.op("Flatten", graph.conv("image"))
    with pytest.raises(UsageError, match="not a feature map"):
        read_network(graph.save(tmp_path, output), [output])


UNFOLLOWED = {
    "before a convolution": lambda g, x: g.conv(g.op("Mystery", x, name="culprit"), 1),
    "on the last map": lambda g, x: g.op("Mystery", x, name="culprit"),
    "on one branch": lambda g, x: g.op("Add", x, g.op("Mystery", x, name="culprit")),
    "a known name in another domain": lambda g, x: g.op("Relu", x, name="culprit", domain="vendor"),
    "making weights": lambda g, x: g.op("Conv", x, g.op("Mystery", name="culprit")),
    "making a gate": lambda g, x: g.op(
        "Mul", x, g.op("Mystery", g.op("GlobalMaxPool", x), name="culprit")
    ),
    "a flip": lambda g, x: g.op("Slice", x, [-1], [-9999], [3], [-1], name="culprit"),
    "maps side by side": lambda g, x: g.conv(g.op("Concat", x, x, axis=3, name="culprit")),
    "a resize by region": lambda g, x: g.resize(
        x, name="culprit", coordinate_transformation_mode="tf_crop_and_resize"
    ),
    "an absurd scale": lambda g, x: g.resize(x, 1e9, name="culprit"),
    "an invalid node": lambda g, x: g.conv(x, 3, 0, name="culprit"),
    "a missing input": lambda g, x: g.op("Relu", "nothing", name="culprit"),
}


@pytest.mark.parametrize("case", UNFOLLOWED)
def test_what_cannot_be_followed_before_a_head_is_an_error_that_names_it(case, tmp_path):
    graph = Builder()
    output = UNFOLLOWED[case](graph, graph.conv("image"))
    with pytest.raises(DataError, match=r"model\.onnx: .*'culprit'"):
        read_network(graph.save(tmp_path, output))


def test_external_weights_need_not_be_present(tmp_path):
    graph = Builder()
    path = tmp_path / "model.onnx"
    model = graph.model(graph.conv(graph.conv("image", 9, 2)))
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    (tmp_path / "weights").unlink()
    assert read_network(path).heads[0].receptive_field == 13


def test_an_external_setting_is_read_and_never_guessed(tmp_path):
    graph = Builder()
    path = tmp_path / "model.onnx"
    model = graph.model(graph.conv(graph.resize(graph.conv("image", 4, 4), name="up")))
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    assert strides(path) == [2]
    (tmp_path / "weights").unlink()
    with pytest.raises(DataError, match=r"Resize 'up'.*cannot be worked out"):
        read_network(path)


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a checkpoint", b"nc: 80\n", b"\x08\x09"])
def test_a_file_that_is_not_onnx_is_named(content, tmp_path):
    (tmp_path / "best.json").write_bytes(content)
    with pytest.raises(DataError, match=r"best\.json: not an ONNX model"):
        read_network(tmp_path / "best.json")


def test_a_damaged_model_is_read_or_refused_but_never_crashes(tmp_path):
    graph = Builder()
    path = graph.save(tmp_path, decode(graph, pyramid(graph)))
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(256)
        path.write_bytes(damaged)
        try:
            read_network(path).check(64)
        except DataError:
            refused += 1
    assert refused > 100
