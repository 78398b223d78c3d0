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
    if _is_protocol(cls):
        return
    init = vars(cls).get("__init__")
    if (earlier := policy_of(init)) is not None:
        init = cls.__init__.__wrapped__
        policy = Policy(policy.same_device or earlier.same_device, policy.site or earlier.site)
    if converts_after_init(cls):
        _check_after(cls, "__check_init__", policy, is_chained=False)
        wrapper = init and _constructor(cls, init, policy, has_fields=False)
    elif init is not None:
        wrapper = _constructor(cls, init, policy, heirs=(cls, _init_for_heirs(cls, init, policy)))
    elif _needs_init(cls, policy):
        wrapper = _added_init(cls, policy)
    else:
        wrapper = None
        if policy.site is None:  # An import hook comes after every decorator.
            _check_after_generated_init(cls, policy)
    if wrapper is not init:
        cls.__init__ = wrapper


def check_subclasses(cls: Any, policy: Policy) -> None:
    """Check the fields of every class that will derive from `cls`."""
    if _is_protocol(cls):
        return
    is_arranged = hasattr(cls, CHECKED) or converts_after_init(cls)
    setattr(cls, CHECKED, True)
    if is_arranged:
        return
    own = vars(cls).get("__init_subclass__")

    def __init_subclass__(heir: Any, /, **options: Any) -> None:
        inherited = _above(heir, "__init_subclass__", hook, heir).__init_subclass__
        (own.__get__(None, heir) if own else inherited)(**options)
        if "__init__" in vars(heir):
            check_fields(heir, policy)
        else:  # A decorator may be about to generate one, and would not replace ours.
            _check_after_generated_init(heir, policy)

    cls.__init_subclass__ = hook = classmethod(__init_subclass__)


def _is_protocol(cls: type) -> bool:
    """Such a class has no instances, and `typing` takes any attribute of ours for a demand."""
    return bool(vars(cls).get("_is_protocol"))


def _above(cls: type, name: str, member: object, receiver: object) -> Any:
    """`super()`, for a member of ours. `slots=True` moves it to a new class, so look for that."""
    return super(next(one for one in cls.__mro__ if vars(one).get(name) is member), receiver)


def _constructor(
    cls: type,
    init: Callable[..., Any],
    policy: Policy,
    *,
    has_fields: bool = True,
    heirs: tuple[type, Callable[..., None]] | None = None,
) -> Callable[..., Any]:
    fields, declared = fields_of(cls), signature_of(init)
    read = class_reader(cls, fields, init, declared, policy.site)
    checked = read if has_fields else lambda: read()._replace(outputs={})
    return wrap(Target(init, declared, tuple(fields), heirs), checked, policy)


def _init_for_heirs(cls: type, init: Callable[..., Any], policy: Policy) -> Callable[..., None]:
    """`init` for an instance of a subclass, whose fields are its own and may not be final yet."""
    checked = _constructor(cls, init, policy, has_fields=False)

    def for_heirs(self: Any, /, *args: Any, **kwargs: Any) -> None:
        checked(self, *args, **kwargs)
        if getattr(type(self).__init__, "__wrapped__", None) is init:
            _finisher(type(self), policy)(self)

    return for_heirs


def _needs_init(cls: Any, policy: Policy) -> bool:
    """Whether a class with no `__init__` has fields that nothing else would check."""
    is_built_by_code = "__new__" in vars(cls) or inspect.isfunction(cls.__init__)
    is_plain = is_built_by_code and not any(hasattr(cls, mark) for mark in _LAST_STEPS)
    # Ours would keep `dataclass` from adding its own later, which an import hook must not risk.
    is_safe = issubclass(cls, tuple) or (is_plain and policy.site is None)
    return is_safe and policy_of(_finisher(cls, policy)) is not None


def _added_init(cls: Any, policy: Policy) -> Callable[..., None]:
    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if any(mark in vars(cls) for mark in _LAST_STEPS):
            raise TypeError(
                f"on {cls.__name__}, put @checked above the decorator that adds __init__"
            )
        inherited = _above(type(self), "__init__", __init__, self).__init__
        if getattr(inherited, "__objclass__", None) is not object:
            inherited(*args, **kwargs)
        if type(self).__init__ is __init__:
            _finisher(type(self), policy)(self)

    model = cls.__init__ if inspect.isfunction(cls.__init__) else cls.__new__
    return functools.update_wrapper(__init__, model, ("__doc__",), ())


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
        first = next(one for one in type(self).__mro__ if hasattr(vars(one).get(name), CHECKED))
        is_last = vars(first)[name] is step
        if is_last and not is_chained:  # before the class's own checks, which may rely on ours
            _finisher(type(self), policy)(self)
        if own is not None:
            own(self, *args, **kwargs)
        elif is_chained and (
            inherited := getattr(_above(type(self), name, step, self), name, None)
        ):
            inherited(*args, **kwargs)
        if is_last and is_chained and policy_of(type(self).__init__) is None:
            _finisher(type(self), policy)(self)

    setattr(step, CHECKED, own)
    setattr(cls, name, step)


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
