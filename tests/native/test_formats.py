"""Real formats, and faults that Bifrost's array has and this one must not."""

import types

import bed_reader
import gguf
import numpy as np
import pytest

from anyarray import DType, native
from tests.test_manual import ROOT, blocks

# Bytes, and the values that the library in parentheses decoded from them.
VECTORS = {
    "ONNX INT4 (onnx to_array)": (
        "8f 21 73 c4 05",
        "int4",
        [[-1, -8, 1], [2, 3, 7], [4, -4, 5]],
        {},
    ),
    "ONNX UINT4 (onnx to_array)": ("8f 21", "uint4", [15, 8, 1, 2], {}),
    "ONNX INT2 (onnx to_array)": ("e4", "int2", [0, 1, -2, -1], {}),
    "ONNX FLOAT4E2M1 (onnx to_array)": ("8f 21", "float4_e2m1fn", [-6, -0.0, 0.5, 1], {}),
    "Arrow validity, offset 3 (pyarrow)": ("b5 01", "bool1", [0, 1, 1, 0, 1, 1], {"bit_offset": 3}),
    "np.packbits, padded rows (numpy)": (
        "a0 60",
        "uint1_be",
        [[1, 0, 1], [0, 1, 1]],
        {"bit_strides": (8, 1)},
    ),
    "VDIF 2-bit (baseband)": (
        "e4",
        DType.lookup([-3.316505, -1, 1, 3.316505]),
        [-3.316505, -1, 1, 3.316505],
        {},
    ),
    "VDIF 1-bit (baseband)": ("0d", DType.lookup([-1, 1]), [1, -1, 1, 1, -1, -1, -1, -1], {}),
    "SIGPROC 2-bit (bifrost.sigproc2)": ("e4", "uint2", [0, 1, 2, 3], {}),
    "GUPPI 8-bit (baseband)": ("01 fe 7f 80", "complex_int8", [1 - 2j, (127 - 128j)], {}),
    "LWA DRX 4+4 (lsl read_drx)": ("8f 21", "complex_int4_be", [(-8 - 1j), (2 + 1j)], {}),
    "4+4 bits, real part low (bifrost)": ("8f 21", "complex_int4", [(-1 - 8j), (1 + 2j)], {}),
    "SigMF cu8 (sigmf, autoscale off)": (
        "01 fe 7f 80",
        "complex_uint8",
        [(1 + 254j), (127 + 128j)],
        {},
    ),
    "SigMF ci16_le (sigmf, autoscale off)": ("01 fe 7f 80", "complex_int16", [(-511 - 32641j)], {}),
    "WAV 24-bit (libsndfile)": ("56 34 12 fe ff ff", "int24", [1193046, -2], {}),
    "Mono12p (harvesters)": ("12 34 56", "uint12", [1042, 1379], {}),
    "TIFF/DNG 12-bit (imagecodecs)": ("12 34 56", "uint12_be", [291, 1110], {}),
}


@pytest.mark.parametrize(("data", "dtype", "values", "layout"), VECTORS.values(), ids=VECTORS)
def test_other_libraries_decode_the_same_values(data, dtype, values, layout):
    x = native.frombuffer(bytes.fromhex(data), dtype, np.shape(values), **layout)
    np.testing.assert_array_equal(x, np.array(values, x.dtype.unpacked), strict=True)
    if not layout:
        assert native.asarray(values, dtype=dtype).tobytes() == bytes.fromhex(data)


def test_gptq_packs_eight_rows_into_each_word():
    weights = np.random.default_rng(0).integers(0, 16, (16, 3), np.uint32)
    words = sum(weights[row::8] << 4 * row for row in range(8))
    x = native.frombuffer(words, "uint4", (2, 8, 3), bit_strides=(32 * 3, 4, 32))
    np.testing.assert_array_equal(x.reshape(16, 3), weights)


@pytest.fixture(scope="module")
def manual():
    """The functions that the manual shows."""
    names = {"np": np, "DType": DType, "native": native}
    for block in blocks(ROOT / "docs/formats.md", "python"):
        if not block.startswith(">>>"):
            exec(block, names)
    return types.SimpleNamespace(**names)


@pytest.mark.parametrize("samples", [1, 4, 5, 6, 7, 101])
def test_the_plink_recipe_agrees_with_bed_reader(manual, tmp_path, samples):
    calls = np.random.default_rng(0).choice(np.float32([0, 1, 2, np.nan]), (9, samples))
    theirs, ours = tmp_path / "theirs.bed", tmp_path / "ours.bed"
    bed_reader.to_bed(theirs, calls.T, num_threads=1)
    np.testing.assert_array_equal(np.asarray(manual.read_bed(theirs, samples)), calls, strict=True)
    manual.write_bed(ours, samples, [calls[:2], calls[2], calls[3:]])
    with bed_reader.open_bed(ours, iid_count=samples, sid_count=9, num_threads=1) as bed:
        np.testing.assert_array_equal(bed.read().T, calls, strict=True)
    assert ours.read_bytes() == theirs.read_bytes()


def test_the_plink_recipe_refuses_a_file_with_a_row_for_each_sample(manual, tmp_path):
    (path := tmp_path / "old.bed").write_bytes(b"\x6c\x1b\x00\xff")
    with pytest.raises(ValueError, match="a row for each variant"):
        manual.read_bed(path, 4)


def test_the_pbm_recipe_pads_rows_as_packbits_does(manual, tmp_path):
    pixels = np.random.default_rng(0).random((5, 11)) < 0.5
    manual.write_pbm(path := tmp_path / "image.pbm", 5, 11, pixels)
    assert path.read_bytes() == b"P4 11 5\n" + np.packbits(pixels, axis=1).tobytes()


def test_the_q8_0_recipe_writes_what_gguf_writes(manual, tmp_path):
    weights = np.random.default_rng(0).standard_normal((7, 64), np.float32)
    weights[3] = 0
    manual.write_q8_0(path := tmp_path / "tensor", [weights[:2], weights[2:]])
    assert path.read_bytes() == gguf.quantize(weights, gguf.GGMLQuantizationType.Q8_0).tobytes()


@pytest.mark.parametrize(("name", "halves"), [("Q8_0", 1), ("Q4_K", 2)])
def test_the_gguf_recipes_read_what_gguf_reads(manual, tmp_path, name, halves):
    """Any bytes are a block, once the float16s at its start are finite."""
    kind, random = gguf.GGMLQuantizationType[name], np.random.default_rng(0)
    data = random.integers(0, 256, (12, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
    data[:, : 2 * halves] = random.standard_normal((12, halves)).astype("f2").view("u1")
    writer = gguf.GGUFWriter(path := tmp_path / "model.gguf", "sample")
    writer.add_tensor("weights", data.reshape(4, -1), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    ours = getattr(manual, f"read_{name.lower()}")(gguf.GGUFReader(path).tensors[0].data)
    np.testing.assert_array_equal(np.asarray(ours), gguf.dequantize(data, kind), strict=True)


def test_frames_skip_their_headers_and_a_torn_one_is_left_out():
    stream = b"HH\x12\x34" + b"HH\x56\x7f" + b"HH\x00"
    x = native.frombuffer(stream, "complex_int4_be", (-1, 2), offset=2, bit_strides=(32, 8))
    assert x.tolist() == [[1 + 2j, 3 + 4j], [5 + 6j, 7 - 1j]]


def test_shapes_count_elements_so_zeros_like_keeps_them():
    x = native.zeros((3, 8), "int4")
    assert (native.zeros_like(native.zeros_like(x)).shape, x.nbytes) == ((3, 8), 12)


@pytest.mark.parametrize("endian", ["little", "big"])
def test_quantising_keeps_real_and_imaginary_parts_apart(endian):
    assert native.quantize([1 + 2j], DType.from_bifrost("ci4", endian=endian)).tolist() == [1 + 2j]


def test_quantising_rounds_and_clips_before_it_narrows():
    assert native.quantize([1.9, 200], "int4").tolist() == [2, 7]


def test_byteswap_leaves_its_source_alone():
    x = native.asarray([1], dtype="int16")
    assert (x.byteswap().tolist(), x.tolist()) == ([256], [1])


def test_every_read_honours_a_conjugation():
    x = native.asarray([1 + 2j], dtype="complex_int8").conj()
    assert x.item() == complex(x[0]) == np.asarray(x)[0] == x.sum().item() == 1 - 2j
    assert (x.imag.item(), x.tobytes()) == (-2, b"\x01\xfe")


@pytest.mark.parametrize(
    ("layout", "values"),
    [
        ({"offset": 1}, [[2, 3, 4], [5, 6, 7]]),
        ({"offset": 1, "bit_strides": (4, 8)}, [[2, 4, 6], [3, 5, 7]]),
        ({"bit_offset": 28, "bit_strides": (-12, -4)}, [[7, 6, 5], [4, 3, 2]]),
    ],
)
def test_the_extent_follows_offsets_fortran_order_and_negative_strides(layout, values):
    data = bytes.fromhex("10 32 54 76")
    assert native.frombuffer(data, "uint4", (2, 3), **layout).tolist() == values
    with pytest.raises(ValueError, match="needs 4 bytes, but the buffer has 3"):
        native.frombuffer(data[:3], "uint4", (2, 3), **layout)


def test_view_keeps_the_dtype_by_default_and_can_change_byte_order():
    x = native.asarray([1], dtype="int16")
    assert (x.view().dtype, x.view("int16_be").tolist()) == ("int16", [256])
