"""The real NVRTC compiles every kind of kernel. That needs no GPU."""

import re

import cupy
import numpy as np
import pytest
from cupy_backends.cuda.libs import nvrtc

from anyarray._kernels import cuda, cuda_scan
from anyarray._kernels.cu import program
from anyarray._kernels.interface import Operand
from tests.kernels.memory import parse

ARCHITECTURES = ["sm_80", "sm_90"]
LONG = 1 << 20


def works(kernel, to, source, *arguments, size=LONG, step=1):
    """The C++ types of the kernels that a job on two aligned rows would launch."""

    def operand(name):
        kind, width, big = parse(name)
        return Operand(0, 0, (step * width,), width, big, kind)

    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cuda, "launch", lambda work, *_: found.append(work))
        getattr(cuda, kernel)((size,), operand(to), operand(source), *arguments)
    return found


def compiled(source, architecture):
    """The PTX and the machine code. CuPy adds `-ftz=true` to a kernel's own options."""
    options = [*program.OPTIONS, "-ftz=true", f"-arch={architecture}"]
    handle = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        try:
            nvrtc.compileProgram(handle, options)
        finally:
            assert nvrtc.getProgramLog(handle) == ""  # Warnings count too.
        return nvrtc.getPTX(handle).decode(), nvrtc.getCUBIN(handle)
    finally:
        nvrtc.destroyProgram(handle)


def table(entries):
    return cupy.empty(entries, np.uint64)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_kind_of_kernel_compiles(architecture):
    ragged = {"size": LONG + 1}
    found = [
        *("Count", "Dot"),
        *works("convert", "f64", "i12be", **ragged),
        *works("translate", "u32", "u2", table(4), **ragged),
        *works("quantize", "i4", "f32", 0.5, **ragged),
        *works("quantize", "u10be", "f64", 0.5, **ragged),
        *works("encode", "u4", "f32", 0.5, table(32), **ragged),
        *works("shorten", "u16", "f32", 0.5),
        *works("gather", "u4", "u4", table(2), size=2),
        *works("gather", "u4", "u4", table(2), size=2, step=2),
        *works("scatter", "u4", "u4", table(2), size=2),
        *(work for op in ("sum", "min", "max") for work in works("reduce", "i64", "i4", op)),
    ]
    # Whatever the source can call, as a kernel or as an operation, is among them.
    callables = re.findall(
        r"struct (\w+) \{\n(?:(?: .*)?\n)*? .*(?:operator\(\)|fold)\(", program.source("")
    )
    assert set(callables) == set(re.findall(r"\b[A-Z][a-z]\w+", " ".join(found))) - {"Group"}
    for work in found:
        ptx, machine_code = compiled(program.source(work), architecture)
        assert f".target {architecture}" in ptx
        assert machine_code.startswith(b"\x7fELF")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_operator_and_each_type_of_scan_compiles(architecture):
    scans = [(op, "uint64") for op in cuda_scan._OPS]
    scans += [
        ("multiply" if "complex" in dtype else "min", dtype) for dtype in cuda_scan._CPP_TYPES
    ]
    for op, dtype in scans:
        ptx, _ = compiled(cuda_scan.source(op, dtype), architecture)
        assert re.findall(r"\.entry (\w+)", ptx) == ["anyarray_fold_chunks", "anyarray_scan_chunks"]


def accesses(ptx, instruction):
    """The bits that each load, or each store, of global memory moves."""
    found = re.findall(rf"\b{instruction}(?:\.global)?(?:\.nc)?(?:\.v(\d))?\.[a-z](\d+)\b", ptx)
    return [int(lanes or 1) * int(bits) for lanes, bits in found]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("job", "loads", "stores"),
    [
        (("convert", "i8", "i4"), [64], [128]),
        (("convert", "f32", "i4be"), [16], [128]),
        (("convert", "u16", "u12"), [32] * 3, [128]),
        (("convert", "u4", "u8"), [128], [64]),
        (("quantize", "i8", "f32", 0.5), [128], [32]),
        (("quantize", "i4be", "f32", 0.5), [128] * 2, [32]),
    ],
    ids=lambda value: "-".join(map(str, value)),
)
def test_the_dense_path_moves_whole_vectors(architecture, job, loads, stores):
    """The wider side goes 16 bytes at a time, with no atomics, and a group stays in registers."""
    (work,) = works(*job)
    ptx, _ = compiled(program.source(work), architecture)
    assert (accesses(ptx, "ld"), accesses(ptx, "st")) == (loads, stores)
    assert not re.search(r"\b(atom|red)\.|\.local", ptx)
