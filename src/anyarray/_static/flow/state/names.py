"""Variables, and the names that imports bring in."""

import ast
import builtins
import os
import typing
from collections import defaultdict

from anyarray._static.flow.state.machine import Machine
from anyarray._static.libraries import table
from anyarray._static.program import syntax
from anyarray._static.program.annotations import JAXTYPING_DTYPES, MARKERS
from anyarray._static.program.project import Project
from anyarray._static.sizes.journal import ABSENT, Mark
from anyarray._static.values import data
from anyarray._static.values.base import Constant, Maybe, Store, Value, either
from anyarray._static.values.data import Mutable
from anyarray._static.values.objects import Class, Function, Module, Reference, Scope

_BUILTINS = {name: Reference(f"builtins.{name}") for name in (*dir(builtins), "reveal_type")}
_SYNONYMS = {"typing_extensions": "typing"}
# What `import *` brings in that matters here, and that is no function with a rule.
_EXPORTS = {
    "typing": typing.__all__,
    "anyarray": [*MARKERS, "AnyShape", "Array", "ArrayT", "Dims", "Typed", "check"],
    "jaxtyping": [*JAXTYPING_DTYPES, "Array", "Scalar"],
}


class Names(Machine):
    """An import is a `Reference`, whose module is read when the name is first used."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.uses: defaultdict[str, set[str]] = defaultdict(set)
        """For each file, those that its names have led to."""
        self._scopes: dict[Module, Scope] = {}
        self._loading: set[Module] = set()
        self._patched = Store()
        self._resolved: dict[tuple[str, str], tuple[Value, set[str]]] = {}

    def lookup(self, name: str, scope: Scope) -> Value:
        """The value of a variable."""
        inner: Scope | None = scope.outer_names.get(name, scope) if scope.outer_names else scope
        while inner:
            value: Value = inner.variables.get(name, ABSENT)
            if value is not ABSENT:
                return self.resolved(value) if type(value) in (Reference, Maybe) else value
            value = self._from_stars(name, inner, set()) if inner.starred else ABSENT
            if value is not ABSENT:
                return value
            inner = inner.parent
        return self.resolved(_BUILTINS.get(name))

    def bind(self, name: str, value: Value) -> None:
        """Set a variable of the current scope."""
        scope = self.frame.scope
        if scope.parent is None and scope.variables.get(name, value) != value:
            scope.rebound.add(name)
        self.journal.set(scope.outer_names.get(name, scope).variables, name, value)

    def resolved(self, value: Value) -> Value:
        """What a reference leads to, if that is in a module that can be read."""
        if isinstance(value, Maybe) and isinstance(value.value, Reference):
            return either(self.resolved(value.value), Constant(None))
        if not isinstance(value, Reference):
            return value
        target, paths = self._resolved.get((value.name, value.root)) or self._resolve(value)
        if paths:
            self.uses[self.frame.scope.module.path] |= paths
            name = value.name.rpartition(".")[2]
            if self._patched and any((path, name) in self._patched for path in paths):
                return None
        return target

    def patch(self, module: Reference, name: str) -> None:
        """Note that a variable of another module has been set from outside."""
        if home := self.project.find(module.name, module.root):
            self.journal.set(self.scope_of(home).variables, name, None)
            self.journal.set(self._patched, (home.path, name), None)

    def _resolve(self, reference: Reference) -> tuple[Value, set[str]]:
        key, paths = (reference.name, reference.root), set[str]()
        self._resolved[key] = reference, paths  # A package may import its own member.
        parent, _, name = reference.name.rpartition(".")
        value, is_final = table.constant(reference.name) or ABSENT, True
        for module in self.project.rules_for(parent) if value is ABSENT else ():
            paths.add(module.path)
            is_final &= module not in self._loading
            value = self.scope_of(module).variables.get(name, ABSENT)
            if value is not ABSENT and not isinstance(value, Reference):
                break
            value = ABSENT
        is_within = parent or reference.name.startswith(".")
        home = is_within and value is ABSENT and self.project.find(parent or ".", reference.root)
        if home:
            paths.add(home.path)
            is_final &= home not in self._loading
            with self.aside(scope := self.scope_of(home)):
                value = scope.variables.get(name, ABSENT)
                is_own = value is not ABSENT
                value = self.resolved(value) if is_own else self._from_stars(name, scope, set())
        self._resolved[key] = found = reference if value is ABSENT else value, paths
        if not is_final:
            del self._resolved[key]
        return found

    def _from_stars(self, name: str, scope: Scope, seen: set[Scope]) -> Value:
        for module in reversed(scope.starred):
            member = Reference(f"{module.name.rstrip('.')}.{name}", module.root)
            home = self.project.find(module.name, module.root)
            if home is None:
                is_known = name in _EXPORTS.get(module.name, ()) or table.function(member.name)
                if is_known or self.resolved(member) != member:
                    return self.resolved(member)
            elif (inner := self.scope_of(home)) not in seen:
                seen.add(inner)
                self.uses[scope.module.path].add(home.path)
                if not _is_exported(name, inner):
                    continue
                if name in inner.variables:
                    return self.resolved(member)
                if (value := self._from_stars(name, inner, seen)) is not ABSENT:
                    return value
        return ABSENT  # type: ignore[no-any-return]

    def scope_of(self, module: Module) -> Scope:
        """The globals of a module that is imported."""
        if module not in self._scopes:
            with self.journal.for_good():
                mark = self.journal.mark()
                self._scopes[module] = Scope(module)
                self._loading.add(module)
                try:
                    self._load(self._scopes[module], mark)
                finally:
                    self._loading.remove(module)
        return self._scopes[module]

    def _load(self, scope: Scope, mark: Mark) -> None:
        with self.aside(scope):
            self.run_module(scope, "an imported module")
            changed = self.journal.changes(Mark(0, mark.time))
        # What it changes in other modules holds only for files that import it.
        for store, key in changed:
            if isinstance(store, Store):
                store[key] = None

    def run_module(self, scope: Scope, name: str) -> None:
        """Follow the top of a module, and keep of its globals what holds whenever they are used."""
        scope.variables["__name__"] = Constant(name)
        self.execute(scope.module.tree.body)
        writes = syntax.writes_in_module(scope.module.tree)
        for variable, value in [*scope.variables.items()]:
            is_empty = isinstance(value, Mutable) and data.is_empty(value)
            is_changing = variable in scope.rebound and not isinstance(
                value, Function | Class | Reference
            )
            is_mutated = isinstance(value, Mutable) and variable in writes.mutated
            if is_empty or is_mutated or variable in writes.outer or is_changing:
                scope.variables[variable] = None

    def import_names(self, node: ast.Import | ast.ImportFrom) -> bool:
        """Follow an import."""
        scope = self.frame.scope
        root, prefix = scope.module.root, ""
        if isinstance(node, ast.ImportFrom):
            prefix = _SYNONYMS.get(node.module or "", node.module or "")
            if node.level:
                prefix, root = _absolute(scope.module, node.level, prefix)
        for alias in node.names:
            if alias.name == "*":
                scope.starred.append(Reference(prefix, root))
                for name in [*scope.variables] if self.project.find(prefix, root) else ():
                    newer = Scope(scope.module, starred=scope.starred[-1:])
                    if (value := self._from_stars(name, newer, {scope})) is not ABSENT:
                        self.journal.set(scope.variables, name, value)
            elif prefix:
                self.bind(
                    alias.asname or alias.name,
                    Reference(f"{prefix.rstrip('.')}.{alias.name}", root),
                )
            else:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                self.bind(alias.asname or name, Reference(_SYNONYMS.get(name, name), root))
        return True


def _absolute(module: Module, level: int, name: str) -> tuple[str, str]:
    """The name and root of a relative import. Outside a package, the name keeps a dot in front."""
    folder = os.path.normpath(os.path.join(module.path, *[os.pardir] * level))
    if not folder.startswith(os.path.join(module.root, "")):
        return f".{name}", folder
    return ".".join(
        filter(None, [*os.path.relpath(folder, module.root).split(os.sep), name])
    ), module.root


def _is_exported(name: str, scope: Scope) -> bool:
    names = data.listed(data.as_sequence(scope.variables.get("__all__")))
    return not name.startswith("_") if names is None else Constant(name) in names
