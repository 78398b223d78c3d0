"""`anyarray info`: report what works on this machine."""

import platform
import warnings
from importlib.metadata import version

from anyarray._contract.backend.registry import backend_named
from anyarray._contract.plugins import backends
from anyarray._kernels.availability import require_cuda


def _backend_state(name: str) -> str:
    try:
        own_name = backend_named(name).name
    except ImportError as error:
        return str(error).removeprefix(f"the {name!r} backend ")
    return "ready" if own_name == name else f"ready, as {own_name!r}"


def _cpu_state() -> str:
    try:
        from anyarray._kernels import cpu
    except (ImportError, ValueError) as error:
        return f"unavailable: {error}"
    return f"the {cpu.current_path()} path, on up to {cpu.THREADS} thread(s)"


def _cuda_state() -> str:
    try:
        require_cuda()
    except (ImportError, RuntimeError) as error:
        return f"unavailable: {error}"
    import cupy

    return f"{cupy.cuda.runtime.getDeviceCount()} device(s), through CuPy {cupy.__version__}"


def print_report() -> None:
    """Print each backend's state, then the CPU kernels' and CUDA's."""
    print(f"anyarray {version('anyarray')} on Python {platform.python_version()}")
    print("Backends:")
    with warnings.catch_warnings(action="ignore"):  # The report says it better.
        for name in backends():
            print(f"  {name:<10} {_backend_state(name)}")
        print(f"CPU kernels: {_cpu_state()}")
        print(f"CUDA: {_cuda_state()}")
