"""Calls of anything: libraries' rules, functions, classes and objects."""

import ast
from dataclasses import replace

from anyarray._static.flow.calling.declarations import has_arrays
from anyarray._static.flow.calling.functions import Functions
from anyarray._static.libraries import table
from anyarray._static.libraries.call import Arguments, Call, Unsure
from anyarray._static.libraries.registry import Rule
from anyarray._static.program import syntax
from anyarray._static.rules import dtypes, shapes
from anyarray._static.rules.matching import Bindings
from anyarray._static.rules.shapes import ANY_SHAPE, Run
from anyarray._static.sizes import algebra
from anyarray._static.sizes.conflicts import Conflict
from anyarray._static.sizes.journal import ABSENT
from anyarray._static.values import data, trees
from anyarray._static.values.base import NONE, Value, either, present
from anyarray._static.values.data import ArrayValue, Items, Library
from anyarray._static.values.objects import (
    Applied,
    Bound,
    Class,
    Function,
    Instance,
    Reference,
    Wrapped,
)

_FIELD_MAKERS = ("field", "Field", "ib")


class Calls(Functions):
    """A call of something unknown gives an unknown, and may change what it is given."""

    def apply(self, function: Value, arguments: Arguments) -> Value:
        match function := present(function):
            case Rule():
                return self._call_rule(function, arguments)
            case Bound(inner, positional, keywords):
                joined = (*positional, *arguments.positional), {**keywords, **arguments.keywords}
                return self.apply(
                    inner, Arguments(*joined, arguments.more_keywords, arguments.spread)
                )
            case Reference(name) if rule := table.function(name):
                return self._call_rule(rule, arguments)
            case Function():
                return self.call_function(function, arguments)
            case Instance():
                return self.apply(self.attribute(function, "__call__"), arguments)
            case Class():
                return self._construct(function, arguments)
            case Applied(Class() as inner) | Wrapped(inner):
                return self.apply(inner, arguments)
        return self.call_unknown(arguments)

    def call_unknown(self, arguments: Arguments) -> Value:
        """The result of a call that is not followed."""
        values = arguments.values()
        for value in values:
            self.escape(value)
        if isinstance(parsed := arguments.keywords.get("namespace"), Instance):  # of argparse's
            self.forget_everything(parsed)
        if any(map(trees.has_shape, values)):
            self.lose("is not known")
        return None

    def _call_rule(self, rule: Rule, arguments: Arguments) -> Value:
        try:
            result = rule.operation(Call(self, rule.library, rule.name, arguments, rule.is_method))
        except Conflict as conflict:
            self.report(conflict)
            return None
        except Unsure:
            result = None
        out = arguments.keywords.get("out")
        if rule.library is Library.TORCH and isinstance(out, ArrayValue):  # It is resized to fit.
            self.forget_shape(out)
        if isinstance(result, ArrayValue) and result.shape != ANY_SHAPE:
            self.walk.effort.reward()
            return self._stamped(result)
        is_lost = isinstance(result, ArrayValue) or (result is None and rule.tells_shapes)
        if is_lost and any(map(trees.has_shape, arguments.values())):
            self.lose("has arguments that are not known well enough")
        return result

    def _stamped(self, array: ArrayValue) -> ArrayValue:
        """An array whose new sizes know that they come from here."""
        if self.walk.autocast and dtypes.common(array.dtype, dtypes.FLOATING):
            array = replace(array, dtype=dtypes.of(*array.dtype, *dtypes.FLOATING))
        is_new = any(
            type(x) is int or (type(x) is algebra.Term and not x.origin) for x in array.shape
        )
        if is_new and (place := self.place()):
            sizes = (x if isinstance(x, Run) else algebra.traced(x, place) for x in array.shape)
            return ArrayValue(array.library, array.dtype, tuple(sizes))
        return array

    # Classes

    def _construct(self, cls: Class, arguments: Arguments) -> Value:
        maker = cls.maker
        if cls.record == "TypedDict":
            return self.apply(Reference("builtins.dict"), arguments)
        is_unknown = cls.is_open if maker is None else not isinstance(maker, Function | Class)
        if is_unknown or cls.find("__new__") is not ABSENT:
            return self.call_unknown(arguments)
        instance = Instance(cls)
        if isinstance(maker, Function):
            if self.walk.unbuilt is not None and cls.is_layer and not maker.scope.module.is_rules:
                self.walk.unbuilt.add(instance)
                return instance
            steps = self.walk.effort.steps
            self.apply(Bound(maker, (instance,)), arguments)
            was_followed = self.walk.effort.steps > steps or syntax.is_stub(maker.node)
            return instance if was_followed else self.assume_instance(cls, f"{cls.node.name}()", ())
        if not isinstance(maker, Class):
            return instance
        values = self._field_values(maker, arguments)
        bindings = self.new_bindings(cls.scope, cls.node.lineno, values)
        for name, value in values.items():
            spec = self.declaration(maker, name)
            if not self.holds(value, spec, bindings, f"`{name}`", f"{cls.node.name}(): "):
                return None
        for name, value in values.items():
            values[name] = self.refined(value, self.declaration(maker, name), bindings, name)
        if cls.record == "NamedTuple" or maker.record == "NamedTuple":
            return Items(tuple(values.values()), tuple(values), cls)
        instance.attributes.update(values)
        self.after_fields(instance)
        return instance

    def after_fields(self, instance: Instance) -> None:
        """Follow what a dataclass does once its fields are set."""
        if isinstance(hook := instance.cls.find("__post_init__"), Function):
            self.invoke(hook, instance, Run())

    def _field_values(self, cls: Class, arguments: Arguments) -> dict[str, Value]:
        values: dict[str, Value] = {}
        waiting = [*arguments.positional]
        is_unsure = arguments.more_keywords or any(isinstance(x, Run) for x in waiting)
        for name, (owner, node) in cls.fields.items():
            if not owner.record or syntax.last_name(node.annotation) in ("ClassVar", "KW_ONLY"):
                continue
            default: Value = owner.scope.variables.get(name)
            options: dict[str | None, ast.expr] = {}
            if isinstance(node.value, ast.Call) and syntax.last_name(node.value) in _FIELD_MAKERS:
                options = {keyword.arg: keyword.value for keyword in node.value.keywords}
            is_positional = not (
                options.keys() & {"init", "kw_only"} or _is_by_keyword(owner.node, node)
            )
            if waiting and is_positional and not isinstance(first := waiting[0], Run):
                values[name], waiting = first, waiting[1:]
            elif name in arguments.keywords or is_unsure:
                values[name] = arguments.keywords.get(name)
            elif source := options.get("default") or options.get("default_factory"):
                default = self.reader(owner.scope).evaluate(source, owner.scope)
                values[name] = default if "default" in options else self.invoke(default)
            else:
                values[name] = default
            if "converter" in options:
                values[name] = None
        return values

    def initialise(self, instance: Instance) -> None:
        maker = instance.cls.maker
        if isinstance(maker, Function) and not syntax.is_stub(maker.node):
            values, bindings = self.assume_arguments(maker, instance, self.facts.new_owner())
            self.run(maker, values, bindings)
        elif isinstance(maker, Class):
            self.after_fields(instance)

    def assume_arguments(
        self, function: Function, receiver: Value, owner: int
    ) -> tuple[dict[str, Value], Bindings]:
        """Any arguments that fit a function's annotations, whose names are those of `owner`."""
        values: dict[str, Value] = {}
        specs = self.signature(function).parameters
        if receiver is not None and specs:
            values[next(iter(specs))] = receiver
        bindings = self.bindings_for(function, values)
        bindings.owner, bindings.shares_names = owner, not owner
        family, defaults = self.facts.new_owner(), [*map(data.as_int, function.defaults.values())]
        if isinstance(receiver, Instance) and receiver.label != "self":
            family = 0  # Other code has built it, maybe with equal arguments.
        # An annotation may refer to another argument, so arrays come last.
        for name in sorted(specs, key=lambda name: has_arrays(specs[name])):
            # Two parameters with one default may well be meant to be equal.
            default = data.as_int(function.defaults.get(name))
            bindings.family = 0 if default and defaults.count(default) > 1 else family
            value = self.assume(specs[name], bindings, name)
            is_optional = function.defaults.get(name) == NONE and not data.is_unknown(value)
            if name in values and isinstance(value, ArrayValue):
                # An object's own sizes may be tied to each other, as a square matrix's are.
                self.facts.compared(*shapes.trailing(value.shape), None)
            values.setdefault(name, either(value, NONE) if is_optional else value)
        bindings.owner, bindings.family = None, 0
        return values, bindings


def _is_by_keyword(cls: ast.ClassDef, field: ast.AnnAssign) -> bool:
    """Whether a dataclass's decorator, or a marker above a field, makes that keyword-only."""
    options = (keyword for x in cls.decorator_list for keyword in getattr(x, "keywords", ()))
    above = (x for x in cls.body if isinstance(x, ast.AnnAssign) and x.lineno < field.lineno)
    return any(ast.unparse(option) == "kw_only=True" for option in options) or any(
        syntax.last_name(x.annotation) == "KW_ONLY" for x in above
    )
