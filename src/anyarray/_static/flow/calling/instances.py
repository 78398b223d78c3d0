"""Attributes: of instances, classes, modules, arrays and containers."""

from abc import abstractmethod
from dataclasses import replace

from anyarray._static.flow.calling.changes import FORGOTTEN, Changes
from anyarray._static.flow.calling.declarations import has_arrays
from anyarray._static.flow.state.machine import NeedsNetworks
from anyarray._static.libraries import table
from anyarray._static.libraries.python import containers
from anyarray._static.program import syntax
from anyarray._static.program.project import Project
from anyarray._static.rules import shapes
from anyarray._static.rules.matching import TRUSTED, Bindings
from anyarray._static.rules.shapes import Run
from anyarray._static.sizes.journal import ABSENT
from anyarray._static.values import data
from anyarray._static.values.base import NONE, Value, present
from anyarray._static.values.data import ArrayValue, Integer, Items, Library, Many, Mutable, Opaque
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


class Instances(Changes):
    """An object from an annotation is built on first use, by following `__init__` with unknowns."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._being_completed: list[Class] = []
        self._assumed: dict[tuple[object, ...], Instance] = {}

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
            fields.family = self.facts.new_owner() if cls.record and not cls.is_layer else 0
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

    def _of_container(self, container: Items | Mutable, name: str) -> Value:
        kind = "tuple" if isinstance(container, Items) else "list" if container.is_list else "dict"
        if rule := table.function(f"builtins.{kind}.{name}"):
            return Bound(rule, (container,))
        if name not in containers.READ_ONLY:
            self.escape(container)
        return None

    def _of_instance(self, instance: Instance, name: str) -> Value:
        if name in self.set_on_unknown and instance.cls.scope.module.is_rules:
            return None  # as after `for layer in model.modules(): layer.stride = 1`
        value: Value = instance.attributes.get(name, ABSENT)
        if value is not ABSENT:
            return value
        member = instance.cls.find(name)
        # An object from an annotation may be of a subclass.
        is_open = bool(instance.label) and any(
            name in x.scope.variables for x in instance.cls.descendants
        )
        if isinstance(member, Function):
            return self._bound(
                replace(member, is_overridden=True) if is_open else member, instance, instance.cls
            )
        if name == "__dict__":
            self.complete(instance)
            self.forget_everything(instance, layers=False)
            return None
        if name == "__class__":
            return instance.cls
        if instance.is_pending:
            self.complete(instance)
            return self._of_instance(instance, name)
        is_setting = isinstance(member, Integer) and not instance.cls.is_from_rules(name)
        is_open |= bool(instance.label) and (is_setting or name in instance.cls.fields)
        is_forgotten = FORGOTTEN in instance.attributes and not instance.cls.is_from_rules(name)
        if member is not ABSENT and not is_open and not is_forgotten:
            return self._bound(member, instance, instance.cls)
        if not instance.label:
            if (
                instance in (self.walk.unbuilt or ())
                and f"self.{name}" in syntax.writes_in(instance.cls.node.body).rebound
            ):
                raise NeedsNetworks
            return None
        with self.aside(instance.cls.scope):
            self.frame.receiver = instance
            instance.attributes[name] = value = self.declared(instance, name)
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

    def complete(self, instance: Instance) -> None:
        """Give an object that is assumed the attributes that it has at any time of its life."""
        if not instance.is_pending:
            return
        instance.is_pending = False
        with self.aside(instance.cls.scope):
            self.frame.receiver = instance
            # An `__init__` may read another object of its class, whose own reads another.
            if self._being_completed.count(instance.cls) < 2:
                self._being_completed.append(instance.cls)
                try:
                    self.initialise(instance)
                finally:
                    self._being_completed.pop()
            self.forget_state(instance)
            elsewhere = self.set_elsewhere(instance.cls)
            for name, value in [*instance.attributes.items()]:
                content = data.content_of(value)
                if isinstance(content, Instance) and not content.label:
                    self.forget_state(content)
                is_waiting = _is_placeholder(content) and not instance.cls.is_from_rules("__init__")
                is_annotated = name in instance.cls.fields and has_arrays(
                    self.declaration(instance.cls, name)
                )
                if is_waiting or is_annotated or name in elsewhere:
                    instance.attributes[name] = self.declared(instance, name)

    def set_attribute(self, owner: Value, name: str | None, value: Value) -> None:
        match owner := present(owner):
            case Opaque() if name is None:
                for known in [*owner.attributes]:
                    self.journal.set(owner.attributes, known, None)
            case Instance() if name is None or name == "__dict__":
                # A constructor adds layers under new names, where other code replaces them.
                is_building = self.frame.scope.module.is_rules or self.frame.receiver is owner
                if not (is_building and isinstance(value, Instance | ArrayValue)):
                    self.forget_everything(
                        owner, layers=isinstance(value, Instance) or not is_building
                    )
            case Instance() if name is not None:
                self.complete(owner)
                member = owner.cls.find(name)
                if isinstance(
                    owner.cls.find("__setattr__"), Function
                ) and not owner.cls.is_from_rules("__setattr__"):
                    value = None
                if isinstance(member, Instance) or (
                    isinstance(member, Function) and member.role == "property"
                ):
                    self.journal.set(
                        owner.attributes, name, None if isinstance(member, Instance) else ABSENT
                    )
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
            case None:
                self.journal.set(self.set_on_unknown, name, None)
            case Reference() if name is not None:
                self.patch(owner, name)
            case Class() if name is not None:
                self.journal.set(owner.scope.variables, name, value)
            case ArrayValue() if name in ("shape", "data"):
                self.forget_shape(owner)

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
