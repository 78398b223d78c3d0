"""Forgetting what code that is not followed may have changed."""

import ast
from dataclasses import replace

from anyarray._spec.specs import Other, Spec
from anyarray._static.flow.calling.declarations import Declarations
from anyarray._static.libraries.registry import Rule
from anyarray._static.program import syntax
from anyarray._static.program.project import Project
from anyarray._static.rules import shapes
from anyarray._static.rules.shapes import Run
from anyarray._static.values import data, trees
from anyarray._static.values.base import NONE, Maybe, Store, Value, present
from anyarray._static.values.data import ArrayValue, Mutable
from anyarray._static.values.objects import (
    Bound,
    Class,
    Function,
    FunctionNode,
    Instance,
)

FORGOTTEN = "*"
"""An object has this attribute once any of its others may have changed."""
_CONSTRUCTORS = ("__init__", "__post_init__")


class Changes(Declarations):
    """An attribute that is forgotten keeps what its annotation says."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.set_on_unknown = Store()
        """The names of attributes that have been set on objects that are not known."""
        self._writes: dict[Class | FunctionNode, syntax.Writes] = {}
        self._state: dict[Class, dict[str, bool]] = {}

    def declaration(self, cls: Class, name: str) -> Spec:
        """The annotation of an attribute, in the class's body or where a method sets it."""
        if name in cls.fields:
            owner, node = cls.fields[name]
            return self.spec_of(node.annotation, owner.scope)
        for ancestor in cls.ancestors:
            if annotation := self._changed_by_methods(ancestor).declared.get(f"self.{name}"):
                return self.spec_of(annotation, ancestor.scope)
        return Other(None)

    def declared(self, instance: Instance, name: str) -> Value:
        """An attribute of an object that is assumed, as its annotation has it."""
        label = f"{instance.label}.{name}"
        return self.assume(self.declaration(instance.cls, name), instance.fields, label)

    def forget_shape(self, array: ArrayValue) -> None:
        """Note that an array's shape has changed in place, under every name that is in sight."""
        stores = [frame.scope.variables for frame in self.walk.frames]
        stores += [x.attributes for y in stores for x in y.values() if isinstance(x, Instance)]
        for store in stores:
            for name, value in [*store.items()]:
                if value is array:
                    self.journal.set(store, name, replace(array, shape=shapes.ANY_SHAPE))
                elif isinstance(value, Mutable) and any(x is array for x in trees.arrays_in(value)):
                    self.escape(value)

    def forget_state(self, instance: Instance) -> None:
        """Forget the attributes that an object's methods change, after calls that were not seen."""
        for name, is_rebound in self._state_of(instance.cls).items():
            old = instance.attributes.get(name, NONE)
            is_same_array = not is_rebound and isinstance(present(old), ArrayValue)
            if not (data.is_unknown(old) or is_same_array):
                self._forget(instance, name)

    def forget_everything(self, instance: Instance, *, layers: bool = True) -> None:
        """Forget all an object's attributes, or all but the `layers` and arrays among them."""
        for name, value in [*instance.attributes.items(), (FORGOTTEN, None)]:
            if layers or not any(trees.arrays_in(value)):
                self._forget(instance, name)

    def _forget(self, instance: Instance, name: str) -> None:
        self.journal.set(
            instance.attributes, name, self.declared(instance, name) if instance.label else None
        )

    def _state_of(self, cls: Class) -> dict[str, bool]:
        """The attributes that change after an object is built, and whether by being rebound."""
        if cls not in self._state:
            own = [
                self._changed_by_methods(x) for x in cls.ancestors if not x.scope.module.is_rules
            ]
            mutated = {place for writes in own for place in writes.mutated}
            rebound = {place for writes in own for place in writes.rebound}
            self._state[cls] = {
                place.removeprefix("self."): place in rebound
                for place in sorted(mutated | rebound)
                if place.startswith("self.") and place.count(".") == 1
            }
        return self._state[cls]

    def _changed_by_methods(self, cls: Class) -> syntax.Writes:
        """What methods change after an object is built, and what any of them declares."""
        if cls not in self._writes:
            methods = [
                x for x in cls.node.body if isinstance(x, ast.FunctionDef | ast.AsyncFunctionDef)
            ]
            building = syntax.writes_in(x for x in methods if x.name in _CONSTRUCTORS)
            # A method that the constructor calls is part of it, unless others can steer it too.
            helpers = [
                x
                for x in methods
                if f"self.{x.name}" in building.called
                and (x.name[0] == "_" or len(x.args.args) == 1)
            ]
            later = syntax.writes_in(
                x for x in methods if x.name not in _CONSTRUCTORS and x not in helpers
            )
            self._writes[cls] = later._replace(declared=later.declared | building.declared)
        return self._writes[cls]

    def set_elsewhere(self, cls: Class) -> set[str]:
        """The attributes that a class's subclasses, or other code in its module, give a value."""
        module = cls.scope.module
        rebound = () if module.is_rules else syntax.writes_in_module(module.tree).rebound
        places = [x for x in rebound if not x.startswith("self.")]
        places += (
            x for other in cls.descendants for x in syntax.writes_in(other.node.body).rebound
        )
        return {place.partition(".")[2] for place in places if place.count(".") == 1}

    def changes_objects(self, function: Function) -> bool:
        """Whether a function sets an attribute of something other than its own object."""
        if (node := function.node) not in self._writes:
            self._writes[node] = syntax.writes_in([node])
        writes = self._writes[node]
        return "setattr" in writes.called or any(
            "." in x and not x.startswith("self.") for x in writes.rebound
        )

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
