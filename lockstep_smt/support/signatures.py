"""Signatures and annotations. From Python 3.14 reading them evaluates them, and a name may exist only for checkers."""

import importlib
import inspect
import sys
from typing import Any

_FORMAT: Any = importlib.import_module("annotationlib").Format.FORWARDREF if sys.version_info >= (3, 14) else None


def signature_of(function: Any) -> inspect.Signature:
    return inspect.signature(function, **({"annotation_format": _FORMAT} if _FORMAT else {}))


def annotations_of(owner: Any) -> dict[str, Any]:
    """A function's, or those that a class itself declares."""
    if not isinstance(owner, type) and not inspect.isfunction(owner):
        return {}
    return dict(inspect.get_annotations(owner, **({"format": _FORMAT} if _FORMAT else {})))
