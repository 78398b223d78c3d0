"""Checking a class: its methods, and its fields once an instance is built."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from anyarray._checks.calling.ledger import Policy
from anyarray._checks.calling.signature import class_reader
from anyarray._checks.reading.classes import CHECKED, converts_after_init, fields_of
from anyarray._checks.reading.deferred import signature_of
from anyarray._checks.wrapping.callables import DESCRIPTORS, check_callable
from anyarray._checks.wrapping.wrapper import Target, policy_of, wrap
from anyarray._contract.torch_compile import untraced

# The method that a generated `__init__` calls last, by the attribute that marks such classes.
_LAST_STEPS = {"__dataclass_fields__": "__post_init__", "__attrs_attrs__": "__attrs_post_init__"}
_FINISHER = "__anyarray_finisher__"


def check_methods(cls: type, policy: Policy) -> None:
    """Check each method and property that the body of a class defines, but for `__init__`."""
    for name, member in list(vars(cls).items()):
        is_wrapped = hasattr(type(member), "__get__") and hasattr(member, "__wrapped__")
        is_method = inspect.isfunction(member) or isinstance(member, DESCRIPTORS) or is_wrapped
        if (
            name != "__init__"
            and is_method
            and (new := check_callable(member, policy)) is not member
        ):
            setattr(cls, name, new)
            if isinstance(new, functools.cached_property):
                new.__set_name__(cls, name)


def check_fields(cls: Any, policy: Policy) -> None:
    """Check the arguments of `__init__`, and then the fields of the instance that it has built."""
    if vars(cls).get("_is_protocol"):  # It has no instances, and `typing` watches its `__init__`.
        return
    init = vars(cls).get("__init__")
    if (earlier := policy_of(init)) is not None:
        init = cls.__init__.__wrapped__
        policy = Policy(policy.same_device or earlier.same_device, policy.site or earlier.site)
    if converts_after_init(cls):
        _check_after(cls, "__check_init__", policy, is_chained=False)
    elif init is None and _may_inherit_init(cls):
        init = _inherited_init(cls)
    elif init is None and policy.site is None:  # An import hook comes after every decorator.
        _check_after_generated_init(cls, policy)
    if init is not None:
        wrapper = _constructor(cls, init, policy, has_fields=not converts_after_init(cls))
        if wrapper is not init:
            cls.__init__ = wrapper


def check_subclasses(cls: Any, policy: Policy) -> None:
    """Check the fields of every class that will derive from `cls`."""
    is_arranged = hasattr(cls, CHECKED) or converts_after_init(cls)
    setattr(cls, CHECKED, True)
    if is_arranged:
        return
    own = vars(cls).get("__init_subclass__")

    def __init_subclass__(heir: Any, /, **options: Any) -> None:
        (own.__get__(None, heir) if own else super(cls, heir).__init_subclass__)(**options)
        if "__init__" in vars(heir):
            check_fields(heir, policy)
        else:  # A decorator may be about to generate one, and would not replace ours.
            _check_after_generated_init(heir, policy)

    cls.__init_subclass__ = classmethod(__init_subclass__)


def _constructor(
    cls: type, init: Callable[..., Any], policy: Policy, *, has_fields: bool = True
) -> Callable[..., Any]:
    fields, declared = fields_of(cls), signature_of(init)
    read = class_reader(cls, fields, init, declared, policy.site)
    checked = read if has_fields else lambda: read()._replace(outputs={})
    return wrap(Target(init, declared, tuple(fields)), checked, policy)


def _inherited_init(cls: Any) -> Callable[..., None]:
    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if not isinstance(self, tuple):
            super(cls, self).__init__(*args, **kwargs)

    if not issubclass(cls, tuple):
        bare = [
            one.replace(annotation=one.empty)
            for one in signature_of(cls.__init__).parameters.values()
        ]
        vars(__init__)["__signature__"] = inspect.Signature(bare)
    __init__.__qualname__, __init__.__module__ = f"{cls.__qualname__}.__init__", cls.__module__
    return __init__


def _may_inherit_init(cls: Any) -> bool:
    """Whether a class can be given an `__init__` without displacing a generated one."""
    is_generated = any(hasattr(cls, mark) for mark in _LAST_STEPS)
    return not is_generated and (issubclass(cls, tuple) or inspect.isfunction(cls.__init__))


def _check_after_generated_init(cls: type, policy: Policy) -> None:
    marks = [mark for mark in _LAST_STEPS if hasattr(cls, mark)] or list(_LAST_STEPS)
    for mark in marks:
        _check_after(cls, _LAST_STEPS[mark], policy, is_chained=True)


def _check_after(cls: type, name: str, policy: Policy, *, is_chained: bool) -> None:
    """Check an instance's fields when its method `name` is called.

    With `is_chained` that method overrides an inherited one. Otherwise the caller runs them all.
    """
    own = vars(cls).get(name)
    if hasattr(own, CHECKED):  # `slots=True` makes a class anew, from the attributes of the first.
        own = getattr(own, CHECKED)

    def step(self: Any, /, *args: Any, **kwargs: Any) -> None:
        holders = [one for one in type(self).__mro__ if hasattr(vars(one).get(name), CHECKED)]
        holder = next(one for one in holders if vars(one)[name] is step)
        is_last = holder is holders[0]
        if is_last and not is_chained:  # before the class's own checks, which may rely on ours
            _finisher(type(self), policy)(self)
        if own is not None:
            own(self, *args, **kwargs)
        elif is_chained and (inherited := getattr(super(holder, self), name, None)):
            inherited(*args, **kwargs)
        if is_last and is_chained and not _has_checking_init(type(self)):
            _finisher(type(self), policy)(self)

    setattr(step, CHECKED, own)
    setattr(cls, name, step)


def _has_checking_init(cls: type) -> bool:
    return policy_of(vars(cls).get("__init__")) is not None


@untraced
def _prepare_finisher(cls: type, policy: Policy) -> bool:
    def finished(self: object) -> None:
        """Stands for an `__init__` that has already run."""

    is_exempt = getattr(cls, "__no_type_check__", False)
    setattr(
        cls, _FINISHER, staticmethod(finished if is_exempt else _constructor(cls, finished, policy))
    )
    return True


def _finisher(cls: type, policy: Policy) -> Callable[[object], None]:
    """The function that checks the fields of an instance of exactly this class."""
    if _FINISHER not in vars(cls):
        _prepare_finisher(cls, policy)
    finisher: Callable[[object], None] = getattr(cls, _FINISHER)
    return finisher
