"""Writing the statements that accept one array."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from anyarray._checks.solving.bindings import Key
from anyarray._checks.solving.match_array import DEVICE
from anyarray._checks.solving.references import as_shape, as_size
from anyarray._checks.solving.screens import Screen
from anyarray._checks.wrapping.fast.writer import SolverOnly, Writer
from anyarray._spec.formulas import (
    OPERATIONS,
    Formula,
    Operation,
    Reference,
    follow,
    is_linear,
    names_in,
)
from anyarray._spec.specs import PER_LEAF, ArraySpec, Axis, Run

_INFIX = ("+", "-", "*", "//", "%")


class ArrayWriter(Writer):
    def __init__(self, parameters: dict[str, str], same_device: bool) -> None:
        super().__init__()
        self.screens: dict[tuple[ArraySpec, ...], tuple[str, Screen]] = {}
        self._parameters, self._same_device = parameters, same_device
        self._equations: list[tuple[Axis, str]] = []  # formulas with names not yet bound
        self._named: Callable[[str], str] = str  # gives a name as the keys have it
        self._leaf: tuple[str, str] | None = None  # a pytree's structure, and its leaf's number
        self._has_plain_sizes = False

    def _array(self, options: tuple[ArraySpec, ...], value: str) -> None:
        spec = options[0]
        demands = tuple(ArraySpec(classes=one.classes, dtypes=one.dtypes) for one in options)
        if demands not in self.screens:
            self.screens[demands] = f"t{len(self.screens)}", Screen(demands)
        entry = f"{self.screens[demands][0]}[type({value})]"
        if spec.dtype_variable or spec.class_variable or self._same_device:
            facts = self._assign(f"{entry}[{value}.dtype]")
            if spec.dtype_variable:
                self._bind(self._key("dtype", spec.dtype_variable), f"{facts}.dtype")
            if spec.class_variable:
                self._bind(self._key("library", spec.class_variable), f"{facts}.library")
            if self._same_device:
                device = self._assign(f"{facts}.devices[getattr({value}, 'device', None)]")
                with self._block(f"if {device} is not None"):
                    self._bind(DEVICE, device)
        else:
            self._line(entry + f"[{value}.dtype]" * any(one.dtypes for one in options))
        self._shape(spec.axes, f"{value}.shape")

    def _shape(self, axes: Sequence[Axis | Run], shape: str) -> None:
        runs = [position for position, entry in enumerate(axes) if isinstance(entry, Run)]
        if len(runs) > 1:
            raise SolverOnly
        if runs and len(axes) == 1 and axes[0].name is axes[0].formula is None:
            self._line(shape)  # A lazy array may have none, and is the solver's to refuse.
            return
        equations, sizes = [], self._unpack(shape, len(axes), *runs)
        self._require_plain_sizes(axes, sizes)
        for entry, size in zip(axes, sizes, strict=True):
            if isinstance(entry, Run):
                self._run(entry, size)
            elif entry.formula is not None:
                equations.append((entry, size))
            elif entry.name is not None:
                with self._unless_broadcast(entry, size):
                    self._bind_sizes("size", entry.name, size)
        if self._depth == 0:
            self._equations = self._equate([*self._equations, *equations])
        elif self._equate(equations):
            raise SolverOnly

    def _require_plain_sizes(self, axes: Sequence[Axis | Run], sizes: list[str]) -> None:
        """Doubt a call whose sizes are traced, as under `torch.jit.trace`. One size tells."""
        single = next((x for entry, x in zip(axes, sizes, strict=True) if type(entry) is Axis), "")
        if single and not self._has_plain_sizes:
            self._doubt_if(f"type({single}) is not int")
            self._has_plain_sizes = self._depth == 0
        elif sizes and not self._has_plain_sizes:
            self._doubt_if(f"{sizes[0]} and type({sizes[0]}[0]) is not int")

    def _key(self, kind: str, name: str) -> Key:
        if name.startswith(PER_LEAF):
            raise SolverOnly
        return Key(kind, self._named(name))

    def _bind_sizes(self, kind: str, name: str, sizes: str) -> None:
        if not (name.startswith(PER_LEAF) and self._leaf):
            self._bind(self._key(kind, name), sizes)
            return
        structure, position = self._leaf
        by_leaf = self._variable(Key("leaves", f"{name} of {structure}"))
        self._line(f"if {by_leaf} is None: {by_leaf} = {{}}")
        self._doubt_if(f"{by_leaf}.setdefault({position}, {sizes}) != {sizes}")

    def _run(self, run: Run, sizes: str) -> None:
        if run.formula is not None:
            self._doubt_if(f"{sizes} != {self._argument(run.formula, as_shape)}")
        elif run.name is not None and run.broadcast:
            widest = self._variable(self._key("broadcast", run.name))
            self._line(f"{widest} = {self.constant(_broadcast)}({widest}, {sizes})")
        elif run.name is not None:
            self._bind_sizes("run", run.name, sizes)

    def _equate(self, equations: list[tuple[Axis, str]]) -> list[tuple[Axis, str]]:
        """Write checks for the formulas that can be decided now, and return the other formulas."""
        waiting = []
        for entry, size in equations:
            formula = entry.formula or 0
            unknown = [
                name for name in names_in(formula) if self._key("size", name) not in self._bound
            ]
            if len(unknown) > 1 or not all(is_linear(formula, name) for name in unknown):
                waiting.append((entry, size))
                continue
            with self._unless_broadcast(entry, size):
                if not unknown:
                    self._doubt_if(f"{size} != {self._formula(formula, 0)}")
                    continue
                at_0 = self._assign(self._formula(formula, 0))
                division = f"divmod({size} - {at_0}, {self._formula(formula, 1)} - {at_0})"
                solution, remainder = self._unpack(division, 2)
                self._doubt_if(f"{remainder} or {solution} < 0")
                self._bind(self._key("size", unknown[0]), solution)
        return waiting if len(waiting) == len(equations) else self._equate(waiting)

    def _formula(self, formula: Formula, unknown: int) -> str:
        if isinstance(formula, Operation):
            left, right = (self._formula(side, unknown) for side in formula[1:])
            if formula.symbol in _INFIX:
                return f"({left} {formula.symbol} {right})"
            return f"{self.constant(OPERATIONS[formula.symbol])}({left}, {right})"
        if isinstance(formula, Reference):
            return self._argument(formula, as_size)
        if isinstance(formula, str):
            key = self._key("size", formula)
            return self.variables[key] if key in self._bound else f"{unknown:d}"
        return f"{formula:d}"

    def _argument(self, reference: Reference, convert: Any) -> str:
        value = self._parameters[reference.argument]
        if reference.path:
            value = f"{self.constant(follow)}({value}, {self.constant(reference.path)})"
        return f"{self.constant(convert)}({value})"

    def _unless_broadcast(self, axis: Axis, size: str) -> AbstractContextManager[None]:
        return self._block(f"if {size} != 1") if axis.broadcast else nullcontext()

    def _finish_shapes(self) -> None:
        if self._equations:
            raise SolverOnly
        self._join_broadcasts(list(self.variables))

    def _join_broadcasts(self, keys: list[Key]) -> None:
        for key in keys:
            if key.kind == "broadcast" and (run := self.variables.get(Key("run", key.name))):
                joined = f"{self.constant(_broadcast)}({self.variables[key]}, {run})"
                self._doubt_if(f"{run} is not None and {joined} != {run}")


def _broadcast(a: list[Any] | None, b: list[Any]) -> list[Any]:
    """The shape to which two shapes broadcast. Raises `ValueError` if there is none."""
    if a is None or a == b:
        return b
    joined = []
    for x, y in itertools.zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x != y and x != 1 and y != 1:
            raise ValueError
        joined.append(y if x == 1 else x)
    return joined[::-1]
