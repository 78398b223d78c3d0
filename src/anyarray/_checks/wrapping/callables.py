"""Checking a function, or the functions inside a descriptor such as a property."""

import functools
from typing import Any

from anyarray._checks.calling.ledger import Policy
from anyarray._checks.calling.signature import function_reader
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.wrapping.wrapper import Target, policy_of, wrap

DESCRIPTORS = (classmethod, staticmethod, property, functools.cached_property)


def check_callable(target: Any, policy: Policy) -> Any:
    """A checked form of `target`, or `target` itself if it has nothing to check."""
    if isinstance(target, classmethod | staticmethod | functools.cached_property):
        inner = target.func if isinstance(target, functools.cached_property) else target.__func__
        wrapper = check_callable(inner, policy)
        return target if wrapper is inner else type(target)(wrapper)
    if isinstance(target, property):
        for accessor, replace in [(target.fget, "getter"), (target.fset, "setter")]:
            if accessor and (wrapper := check_callable(accessor, policy)) is not accessor:
                target = getattr(target, replace)(wrapper)
        return target
    if getattr(target, "__no_type_check__", False) is True:
        return target
    if (earlier := policy_of(target)) is not None:
        if earlier.same_device or not policy.same_device:
            return target
        target, policy = target.__wrapped__, earlier._replace(same_device=True)
    declared = signature_of(target)
    return wrap(Target(target, declared), function_reader(target, declared, policy.site), policy)
