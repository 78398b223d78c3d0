"""The rules for what is built on arrays.

`networks`, `images` and `losses` have the functional forms of layers, and `primitives` what their
stand-ins call. `transforms` and `control` have JAX's functions of functions, `solvers` has SciPy's,
and `patterns` has einops.
"""

from anyarray._static.libraries.frameworks import (  # noqa: F401  # Importing files their rules.
    control,
    images,
    losses,
    networks,
    patterns,
    primitives,
    solvers,
    transforms,
)
