"""`check`, which holds one value against one annotation."""

import sys
from typing import Any

from anyarray._checks.calling.body import call_around
from anyarray._checks.solving.one_value import check_now
from anyarray._contract.torch_compile import is_tracing


def check(x: object, spec: object, /, **sizes: Any) -> dict[str, Any]:
    """Check one value against a dims string or an annotation, and return its named sizes.

    Keywords state sizes that are known already, and the values of `{arguments}`. In the body of a
    checked function, the names that its arguments have bound are known too.

    Examples
    --------
    >>> import numpy as np
    >>> check(np.ones((2, 3, 5)), "*batch n+1")
    {'batch': Size([2, 3]), 'n': 4}
    """
    if is_tracing():
        from anyarray._checks.calling.torch_compile import checks

        return checks.check(spec, x, sizes)
    return check_now(spec, x, sizes, call_around(sys._getframe(1)))
