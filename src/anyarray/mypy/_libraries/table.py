"""Every name of the libraries that the plugin knows."""

from collections.abc import Mapping

from anyarray._contract import markers
from anyarray.mypy._libraries import arithmetic, creation, layout
from anyarray.mypy._libraries.arithmetic import (
    along_axis,
    always,
    elementwise,
    reduction,
    same_shape,
    unchanged,
)
from anyarray.mypy._libraries.call import Call, Operation
from anyarray.mypy._rules import dtypes
from anyarray.mypy._rules.dtypes import ANY_DTYPE, BOOL, INTEGER
from anyarray.mypy._values import NONE, Constant, Library, NumberType, Value


def _table(rows: Mapping[str, Operation]) -> dict[str, Operation]:
    return {name: operation for names, operation in rows.items() for name in names.split()}


def _unknown(call: Call) -> Value:
    return None


def _spread(dtype: dtypes.DTypes) -> dtypes.DTypes:
    return dtypes.magnitude(dtypes.inexact(dtype))


def _whole_numbers(dtype: dtypes.DTypes) -> dtypes.DTypes:
    """For functions that make integers of booleans in some libraries."""
    return dtype | INTEGER if dtypes.common(dtype, BOOL) else dtype


_FLOAT_FUNCTION = elementwise(1, dtypes.inexact)

# What means the same in every library, as a function and as a method.
_SHARED = _table(
    {
        "zeros ones empty": creation.blank,
        "full": creation.full,
        "eye": creation.eye,
        "arange": creation.arange,
        "zeros_like ones_like empty_like": creation.like(1),
        "full_like": creation.like(2),
        "asarray": creation.asarray,
        "astype": creation.astype,
        "copy flip roll": same_shape(unchanged),
        "conj conjugate nan_to_num": same_shape(lambda dtype: dtype | dtypes.computed(dtype)),
        "real imag": same_shape(lambda dtype: dtype | dtypes.magnitude(dtype)),
        "round": same_shape(dtypes.rounded),
        "tril triu": arithmetic.triangle,
        "negative positive invert bitwise_not bitwise_invert sign": elementwise(1, unchanged),
        "square reciprocal": elementwise(1, lambda dtype: dtype | dtypes.rounded(dtype)),
        "abs absolute": elementwise(1, dtypes.magnitude),
        "floor ceil trunc": elementwise(1, dtypes.rounded),
        "exp exp2 expm1 log log2 log10 log1p sqrt sin cos tan sinh cosh tanh": _FLOAT_FUNCTION,
        "asin acos atan asinh acosh atanh": _FLOAT_FUNCTION,
        "arcsin arccos arctan arcsinh arccosh arctanh": _FLOAT_FUNCTION,
        "isnan isinf isfinite signbit logical_not": elementwise(1, always(BOOL)),
        "add subtract multiply maximum minimum bitwise_and bitwise_or bitwise_xor": elementwise(
            2, unchanged
        ),
        "floor_divide remainder mod pow power bitwise_left_shift bitwise_right_shift": elementwise(
            2, _whole_numbers
        ),
        "divide true_divide atan2 arctan2 hypot logaddexp": elementwise(2, dtypes.inexact),
        "equal not_equal less less_equal greater greater_equal "
        "logical_and logical_or logical_xor": elementwise(2, always(BOOL)),
        "clip": arithmetic.clip,
        "where": arithmetic.where,
        "matmul": arithmetic.matmul,
        "einsum": arithmetic.contract,
        "cumsum cumprod": arithmetic.cumulative,
        "sum prod nansum": reduction(dtypes.accumulated),
        "mean nanmean": reduction(dtypes.inexact),
        "std var": reduction(_spread, torch_keeps_third=False),
        "max min amax amin": reduction(dtypes.computed),
        # PyTorch gives uint8 for uint8.
        "any all": reduction(lambda dtype: BOOL | dtypes.common(dtype, dtypes.of(markers.UInt8))),
        "argmax argmin": reduction(always(INTEGER)),
        "permute_dims": layout.permute,
        "swapaxes": layout.swap,
        "matrix_transpose": layout.matrix_transpose,
        "moveaxis": layout.move,
        "reshape": layout.reshape,
        "ravel": layout.ravel,
        "flatten": layout.flatten,
        "squeeze": layout.squeeze,
        "expand_dims": layout.expand_dims,
        "stack": layout.stack,
        "unstack": layout.unstack,
        "split": layout.split,
        "concat concatenate": layout.concatenate,
    }
)
_NUMPY = _SHARED | {
    "array": creation.array,
    "dtype": creation.make_dtype,
    "ndim": layout.rank,
    "transpose": layout.permute,
    "flatten": layout.ravel,
}
_ACTIVATIONS = _table(
    {
        "relu gelu silu elu leaky_relu softplus sigmoid tanh": same_shape(dtypes.rounded),
        "softmax log_softmax": along_axis(dtypes.inexact),
    }
)
_TORCH = (_ACTIVATIONS | _SHARED) | _table(
    {
        "rand randn": creation.blank,
        "rand_like randn_like": creation.like(1),
        "from_numpy as_tensor": creation.asarray,
        "numpy": creation.to_numpy,
        "to type_as": creation.to,
        "bool": creation.cast(markers.Bool),
        "int": creation.cast(markers.Int32),
        "long": creation.cast(markers.Int64),
        "half": creation.cast(markers.Float16),
        "bfloat16": creation.cast(markers.BFloat16),
        "float": creation.cast(markers.Float32),
        "double": creation.cast(markers.Float64),
        "clone contiguous detach cpu cuda": same_shape(unchanged),
        "neg": _SHARED["negative"],
        "rsqrt erf": _FLOAT_FUNCTION,
        "sub mul": _SHARED["add"],
        "div": _SHARED["divide"],
        "eq ne lt le gt ge": _SHARED["less"],
        "equal": _unknown,  # It gives one bool.
        "clamp": arithmetic.clip,
        "masked_fill": arithmetic.masked_fill,
        "mm bmm": arithmetic.matmul,
        "logsumexp": _SHARED["mean"],
        "max min": arithmetic.torch_extreme,
        "size": layout.size,
        "dim ndimension": layout.rank,
        "t permute": layout.permute,
        "transpose swapdims": layout.swap,
        "movedim": layout.move,
        "view": layout.torch_view,
        "unsqueeze": layout.expand_dims,
        "cat": layout.concatenate,
        "chunk": layout.split,
        "unbind": layout.unstack,
    }
)

METHODS: dict[Library, dict[str, Operation]] = {
    Library.NUMPY: _NUMPY,
    Library.JAX: _NUMPY,
    Library.TORCH: _TORCH | {"where": _unknown},  # The method has the condition second.
    Library.PORTABLE: _SHARED
    | _table(
        {
            "max min": arithmetic.portable_extreme,
            "where equal": _unknown,
            "permute": layout.permute,
            "unsqueeze": layout.expand_dims,
        }
    ),
    Library.FOREIGN: {},
}
"""Methods by library. The functions of its main module have the same names and meanings."""

NAMESPACE = "anyarray._ops.namespace.namespace"
CHECKED = "anyarray._checks.wrapping.decorator.checked"

MODULES: dict[str, tuple[Library, dict[str, Operation]]] = {
    NAMESPACE: (Library.PORTABLE, _SHARED),  # Not a module, but the function that gives one.
    "numpy": (Library.NUMPY, _NUMPY),
    "cupy": (Library.NUMPY, _NUMPY),
    "anyarray.native": (Library.NUMPY, _NUMPY),
    "jax.numpy": (Library.JAX, _NUMPY),
    "jax.nn": (Library.JAX, _ACTIVATIONS),
    "torch": (Library.TORCH, _TORCH),
    "torch.nn.functional": (
        Library.TORCH,
        _ACTIVATIONS
        | _table(
            {
                "dropout layer_norm": same_shape(always(ANY_DTYPE)),
                "scaled_dot_product_attention": layout.torch_attention,
            }
        ),
    ),
}

MODULES_OF_PACKAGE = {
    package: [module for module in MODULES if module.partition(".")[0] == package]
    for package in {module.partition(".")[0] for module in MODULES}
}

BUILTINS: dict[str, Operation] = {
    "builtins.len": layout.length,
    "builtins.abs": arithmetic.builtin_abs,
}
BUILTIN_CONSTANTS: dict[str, Value] = {
    "builtins.None": NONE,
    "builtins.True": Constant(True),
    "builtins.False": Constant(False),
    "builtins.bool": NumberType(BOOL),
    "builtins.int": NumberType(dtypes.of(markers.SignedInteger)),
    "builtins.float": NumberType(dtypes.of(markers.Float64)),
    "builtins.complex": NumberType(dtypes.of(markers.Complex128)),
}

PROPERTIES: dict[str, Operation] = {
    "ndim": layout.rank,
    "T": layout.permute,
    "mT": layout.matrix_transpose,
    "real": _SHARED["real"],
    "imag": _SHARED["imag"],
}

BINARY_OPERATORS = _table(
    {
        "+ - * & | ^": _SHARED["add"],
        "// % ** << >>": _SHARED["pow"],
        "/": _SHARED["divide"],
        "== != < <= > >=": _SHARED["less"],
        "@": arithmetic.matmul,
    }
)
UNARY_OPERATORS = _table({"- + ~": _SHARED["negative"]})

TORCH_LAYERS = _table(
    {
        "Linear": layout.torch_linear,
        "Embedding": layout.torch_embedding,
        "LayerNorm RMSNorm Dropout Identity ReLU GELU SiLU Sigmoid Tanh Softmax": same_shape(
            always(ANY_DTYPE)
        ),
    }
)
"""Classes in `torch.nn`, by what a call of an instance does."""

CHANGE_IN_PLACE = frozenset(
    [
        "resize",
        "resize_",
        "resize_as_",
        "squeeze_",
        "unsqueeze_",
        "t_",
        "transpose_",
        "swapaxes_",
        "swapdims_",
        "as_strided_",
        "set_",
    ]
)
"""Methods after which an array's shape is no longer what it was."""

ADD_AXES = frozenset({"vmap", "pmap", "filter_vmap", "filter_pmap", "vectorize"})
"""Decorators that keep a function's signature, though it then takes and gives more axes."""

EXPECTS_ERRORS = frozenset(
    {"raises", "assertRaises", "assertRaisesRegex", "assert_raises", "suppress"}
)
"""Context managers under which a wrong operation is meant."""

DTYPES = markers.MEMBERS | {
    "bool_": markers.Bool,
    "half": markers.Float16,
    "single": markers.Float32,
    "float": markers.Float32,
    "double": markers.Float64,
    "short": markers.Int16,
    "int": markers.Int32,
    "long": markers.SignedInteger,  # NumPy's is C's.
    "intp": markers.SignedInteger,
    "cfloat": markers.Complex64,
    "cdouble": markers.Complex128,
}
"""The dtypes that the libraries' modules name."""


def layer(fullname: str) -> tuple[Operation, Library] | None:
    """The rule for calling one of a library's own layers, if there is one."""
    operation = TORCH_LAYERS.get(fullname.rpartition(".")[2])
    return (operation, Library.TORCH) if operation and fullname.startswith("torch.nn.") else None
