"""Attributes: of instances, classes, modules, arrays and containers."""

import ast
from abc import abstractmethod
from dataclasses import replace

from anyarray._spec.specs import Other, Spec
from anyarray._static.flow.calling.declarations import Declarations, has_arrays
from anyarray._static.libraries import table
from anyarray._static.libraries.python import containers
from anyarray._static.libraries.registry import Rule
from anyarray._static.program import syntax
from anyarray._static.program.project import Project
from anyarray._static.rules import shapes
from anyarray._static.rules.matching import TRUSTED, Bindings
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes.journal import ABSENT
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Maybe, Value, present
from anyarray._static.values.data import ArrayValue, Items, Library, Many, Mutable, Opaque
from anyarray._static.values.objects import (
    Applied,
    Bound,
    Class,
    Function,
    Instance,
    Reference,
    Super,
    TypeVariable,
    Wrapped,
)

_CONSTRUCTORS = ("__init__", "__post_init__")


class Instances(Declarations):
    """An object from an annotation is built on first use, by following `__init__` with unknowns."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._assumed: dict[tuple[object, ...], Instance] = {}
        self._writes: dict[Class, syntax.Writes] = {}
        self._state: dict[Class, dict[str, bool]] = {}  # what methods change, and if by rebinding

    @abstractmethod
    def initialise(self, instance: Instance) -> None:
        """Follow the constructor of an object that is assumed, with any arguments that fit it."""

    def assume_instance(self, cls: Class, label: str, type_arguments: tuple[Value, ...]) -> Value:
        # Two objects of one class must not share their sizes, unless they are one.
        holder = self.walk.frames[0].receiver if self.walk.frames and not self.walk.module else None
        key = (
            cls,
            label,
            holder if isinstance(holder, Instance) else None,
            repr(type_arguments) if type_arguments else "",
        )
        if key not in self._assumed:
            fields = self.new_bindings(cls.scope, cls.node.lineno, {})
            fields.owner = 0 if label == "self" else self.facts.new_owner()
            with self.aside(cls.scope):
                self._assumed[key] = instance = Instance(cls, label or "item", fields)
                if cls.parameters and (type_arguments or label == "self"):
                    self._set_parameters(instance, type_arguments)
        return self._assumed[key]

    def _set_parameters(self, instance: Instance, arguments: tuple[Value, ...]) -> None:
        cls, fields = instance.cls, instance.fields
        for position, name in enumerate(cls.parameters):
            argument = (
                arguments[position] if position < len(arguments) else TypeVariable(name, "TypeVar")
            )
            axes = [*self.reader(cls.scope).read_axes(argument)]
            shape = shapes.leading(Bindings(origin=fields.origin, owner=0).shape(axes))
            if len(shape) == 1:
                fields.sizes[name] = shape[0], TRUSTED
        instance.type_arguments = fields.copy()

    def attribute(self, owner: Value, name: str) -> Value:
        match owner := present(owner):
            case Instance():
                return self._of_instance(owner, name)
            case ArrayValue():
                return self._of_array(owner, name)
            case Reference(module, root):
                return self.resolved(Reference(f"{module}.{name}", root))
            case Opaque():
                return owner.attribute(name)
            case Class():
                return self._bound(owner.find(name), None, owner)
            case Super(after, receiver):
                cls = receiver.cls if isinstance(receiver, Instance) else after
                return self._bound(cls.find(name, after), receiver, cls)
            case Items(values, fields) if name in fields:
                return None if isinstance(item := values[fields.index(name)], Run) else item
            case Items(cls=Class() as cls) if (member := cls.find(name)) is not ABSENT:
                return self._bound(member, owner, cls)
            case Items() | Mutable():
                return self._of_container(owner, name)
            case Applied(Class() as cls):
                return self.attribute(cls, name)
        return None

    def _of_array(self, array: ArrayValue, name: str) -> Value:
        library = array.library
        if library is Library.FOREIGN:
            is_metadata = name in ("shape", "ndim")
            portable = replace(array, library=Library.PORTABLE)
            return self._of_array(portable, name) if is_metadata else None
        if rule := table.attribute(library, name):
            return self.invoke(rule, array)
        if name in table.CHANGE_SHAPE:
            self.forget_shape(array)
        rule = table.method(library, name)
        return rule and Bound(rule, (array,))

    def forget_shape(self, array: ArrayValue) -> None:
        """Note that an array's shape has changed in place, under every name that it has here."""
        receiver = self.frame.receiver
        for store in [self.frame.scope.variables] + (
            [receiver.attributes] if isinstance(receiver, Instance) else []
        ):
            for name in [name for name, value in store.items() if value is array]:
                self.journal.set(store, name, replace(array, shape=shapes.ANY_SHAPE))

    def _of_container(self, container: Items | Mutable, name: str) -> Value:
        kind = "tuple" if isinstance(container, Items) else "list" if container.is_list else "dict"
        if rule := table.function(f"builtins.{kind}.{name}"):
            return Bound(rule, (container,))
        if name not in containers.READ_ONLY:
            self.escape(container)
        return None

    def _of_instance(self, instance: Instance, name: str) -> Value:
        value: Value = instance.attributes.get(name, ABSENT)
        if value is not ABSENT:
            return value
        member = instance.cls.find(name)
        if isinstance(member, Function):
            return self._bound(member, instance, instance.cls)
        if name == "__class__":
            return instance.cls
        if instance.is_pending:
            self.complete(instance)
            return self._of_instance(instance, name)
        if member is not ABSENT and not (instance.label and name in instance.cls.fields):
            return self._bound(member, instance, instance.cls)
        if not instance.label:
            return None
        with self.aside(instance.cls.scope):
            self.frame.receiver = instance
            instance.attributes[name] = value = self._declared(instance, name)
        return value

    def _bound(self, member: Value, receiver: Value, cls: Class) -> Value:
        if not isinstance(member, Function):
            if isinstance(member, Wrapped):
                return member.function if receiver is None else Bound(member.function, (receiver,))
            return None if member is ABSENT else self.resolved(member)
        if member.role == "classmethod":
            return Bound(member, (cls,))
        if member.role == "property":
            return receiver and self.invoke(member, receiver)
        is_unbound = receiver is None or member.role == "staticmethod"
        return member if is_unbound else Bound(member, (receiver,))

    def declaration(self, cls: Class, name: str) -> Spec:
        """The annotation of an attribute, in the class's body or where a method sets it."""
        if name in cls.fields:
            owner, node = cls.fields[name]
            return self.spec_of(node.annotation, owner.scope)
        for ancestor in cls.ancestors:
            if annotation := self._changed_by_methods(ancestor).declared.get(f"self.{name}"):
                return self.spec_of(annotation, ancestor.scope)
        return Other(None)

    def _declared(self, instance: Instance, name: str) -> Value:
        label = f"{instance.label}.{name}"
        return self.assume(self.declaration(instance.cls, name), instance.fields, label)

    def complete(self, instance: Instance) -> None:
        """Give an object that is assumed the attributes that it has at any time of its life."""
        if not instance.is_pending:
            return
        instance.is_pending = False
        with self.aside(instance.cls.scope):
            self.frame.receiver = instance
            self.initialise(instance)
            self.forget_state(instance)
            for name, value in [*instance.attributes.items()]:
                content = data.content_of(value)
                if isinstance(content, Instance) and not content.label:
                    self.forget_state(content)
                if _is_placeholder(content) and not instance.cls.scope.module.is_rules:
                    instance.attributes[name] = self._declared(instance, name)

    def forget_state(self, instance: Instance) -> None:
        """Forget the attributes that an object's methods change, after calls that were not seen."""
        if instance.cls not in self._state:
            self._state[instance.cls] = {
                place.removeprefix("self."): place in writes.rebound
                for cls in instance.cls.ancestors
                if not cls.scope.module.is_rules
                for writes in [self._changed_by_methods(cls)]
                for place in sorted(writes.mutated | writes.rebound)
                if place.startswith("self.") and place.count(".") == 1
            }
        for name, is_rebound in self._state[instance.cls].items():
            old = instance.attributes.get(name, NONE)
            is_same_array = not is_rebound and isinstance(present(old), ArrayValue)
            if not (data.is_unknown(old) or is_same_array):
                value = self._declared(instance, name) if instance.label else None
                self.journal.set(instance.attributes, name, value)

    def _changed_by_methods(self, cls: Class) -> syntax.Writes:
        """What methods change after an object is built, and what any of them declares."""
        if cls not in self._writes:
            methods = [
                x for x in cls.node.body if isinstance(x, ast.FunctionDef | ast.AsyncFunctionDef)
            ]
            building = syntax.writes_in(x for x in methods if x.name in _CONSTRUCTORS)
            later = syntax.writes_in(
                x
                for x in methods
                if x.name not in _CONSTRUCTORS and f"self.{x.name}" not in building.called
            )
            self._writes[cls] = later._replace(declared=later.declared | building.declared)
        return self._writes[cls]

    def set_attribute(self, owner: Value, name: str | None, value: Value) -> None:
        match owner := present(owner):
            case Instance() | Opaque() if name is None:
                for known in [*owner.attributes] if isinstance(owner, Opaque) else ():
                    self.journal.set(owner.attributes, known, None)
            case Instance() if name is not None:
                self.complete(owner)
                member = owner.cls.find(name)
                if isinstance(member, Function) and member.role == "property":
                    self.forget_state(owner)
                    return
                if name in owner.cls.fields:
                    spec = self.declaration(owner.cls, name)
                    bindings = (owner.type_arguments or Bindings()).copy()
                    if has_arrays(spec) and not self.holds(value, spec, bindings, f"`{name}`"):
                        value = None
                    value = self.refined(value, spec, bindings, name)
                self.journal.set(owner.attributes, name, value)
                for source in owner.sources:
                    self.journal.set(source.attributes, name, None)
            case Opaque():
                self.journal.set(owner.attributes, name, value)
            case Class() if name is not None:
                self.journal.set(owner.scope.variables, name, value)
            case ArrayValue() if name in ("shape", "data"):
                self.forget_shape(owner)

    def escape(self, value: Value | Run) -> None:
        """Note that code that is not followed may change a value."""
        match value:
            case Maybe(inner):
                self.escape(inner)
            case Mutable():
                value.replace_content(None, self.journal)
            case Bound(Function(), (Instance() as instance, *_)) if not instance.is_pending:
                self.forget_state(instance)
            case Bound(Rule(), (Mutable() as container,)):
                self.escape(container)
            case Function(node=ast.FunctionDef() as node, scope=scope) if scope.parent:
                writes = syntax.writes_in(node.body)
                for name in writes.mutated:
                    if isinstance(shared := self.lookup(name, scope), Mutable):
                        self.escape(shared)
                for name in writes.outer & scope.variables.keys():
                    self.journal.set(scope.variables, name, None)

    def iterate(self, value: Value) -> Items | Many | None:
        if isinstance(value := present(value), Instance):
            value = self.invoke(self.attribute(value, "__iter__"))
        return data.as_sequence(value)


def _is_placeholder(value: Value) -> bool:
    """Whether an attribute only holds a place for what other code puts there."""
    return (
        value == NONE
        or data.is_empty(value)
        or (isinstance(value, ArrayValue) and 0 in value.shape)
    )
