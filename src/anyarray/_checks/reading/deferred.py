"""Annotations that Python evaluates on demand, as it does from 3.14.

Such an annotation may use a name defined later, or only for type checkers. That part becomes a
`ForwardRef` that knows its own scope, and the rest is evaluated.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any, ForwardRef

_LENIENT: dict[str, Any] = {}
_LENIENT_SIGNATURE: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _LENIENT["format"] = _LENIENT_SIGNATURE["annotation_format"] = Format.FORWARDREF


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, **_LENIENT_SIGNATURE)


def annotations_of(cls: type) -> dict[str, Any]:
    return inspect.get_annotations(cls, **_LENIENT)


def evaluated(annotation: Any) -> Any:
    """Evaluate a deferred `ForwardRef`. Raises `NameError` if a name is still undefined."""
    # Unlike a deferred part, a `ForwardRef` made from quotes has no globals.
    if not isinstance(annotation, ForwardRef) or getattr(annotation, "__globals__", None) is None:
        return annotation
    deferred: Any = annotation
    try:
        return deferred.evaluate()
    except NameError:
        raise
    except Exception:  # Read as quoted text, it is either ignored or reported.
        return annotation
