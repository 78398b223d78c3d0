"""View 4-bit weights in a GGUF file where they lie, dequantise them, and hand them to PyTorch.

Run it on a model, or with no argument on a small file that it makes. It needs `gguf` and `torch`.

    python docs/examples/gguf_weights.py [model.gguf]
"""

import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
import torch

import anyarray
from anyarray import DType, native

Kind = gguf.GGMLQuantizationType

# A block is one scale, then 32 codes: the first 16 in the low halves of 16 bytes, the rest above.
FORMATS = {
    Kind.Q4_0: (DType("float16"), DType.lookup(range(-8, 8))),
    Kind.MXFP4: (DType("float8_e8m0fnu"), DType("float4_e2m1fn")),
}


def load(path: Path, tensor: gguf.ReaderTensor) -> torch.Tensor:
    """One tensor, as float32. The `gguf` package only says where it starts."""
    scale, code = FORMATS[tensor.tensor_type]
    blocks, block_bits = tensor.n_elements // 32, scale.bits + 32 * code.bits
    scales = native.memmap(
        path, scale, (blocks, 1, 1), offset=tensor.data_offset, bit_strides=(block_bits, 0, 0)
    )
    codes = native.memmap(
        path,
        code,
        (blocks, 2, 16),
        offset=tensor.data_offset,
        bit_offset=scale.bits,
        bit_strides=(block_bits, 4, 8),
    )
    weights = codes * scales
    return anyarray.asarray(weights.reshape(tensor.shape[::-1]), backend="torch", copy=False)


def write_sample(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "sample")
    weights = np.random.default_rng(0).standard_normal((48, 64), np.float32)
    for kind in FORMATS:
        writer.add_tensor(kind.name.lower(), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(path: Path) -> None:
    for tensor in gguf.GGUFReader(path).tensors:
        if tensor.tensor_type in FORMATS:
            ours = load(path, tensor)
            same = np.array_equal(ours, gguf.dequantize(tensor.data, tensor.tensor_type))
            print(f"{tensor.name}: {tuple(ours.shape)}, equal to gguf's: {same}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            write_sample(sample := Path(folder, "sample.gguf"))
            main(sample)
