"""Writing the statements that accept one array."""

import itertools
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from anyarray._checks.solving.bindings import Key
from anyarray._checks.solving.match_array import DEVICE
from anyarray._checks.solving.references import as_shape, as_size, follow
from anyarray._checks.solving.screens import Screen
from anyarray._checks.wrapping.fast.writer import SolverOnly, Writer
from anyarray._spec.formulas import OPERATIONS, Formula, Operation, Reference, is_linear, names_in
from anyarray._spec.specs import ArraySpec, Axis, Run

_INFIX = ("+", "-", "*", "//", "%")


class ArrayWriter(Writer):
    def __init__(self, parameters: dict[str, str], same_device: bool) -> None:
        super().__init__()
        self.screens: dict[tuple[ArraySpec, ...], tuple[str, Screen]] = {}
        self._parameters, self._same_device = parameters, same_device
        self._equations: list[tuple[Axis, str]] = []  # formulas with names not yet bound

    def _array(self, options: tuple[ArraySpec, ...], value: str) -> None:
        spec = options[0]
        demands = tuple(ArraySpec(classes=one.classes, dtypes=one.dtypes) for one in options)
        if demands not in self.screens:
            self.screens[demands] = f"t{len(self.screens)}", Screen(demands)
        entry = f"{self.screens[demands][0]}[type({value})]"
        if spec.dtype_variable or spec.class_variable or self._same_device:
            facts = self._assign(f"{entry}[{value}.dtype]")
            if spec.dtype_variable:
                self._bind(Key("dtype", spec.dtype_variable), f"{facts}.dtype")
            if spec.class_variable:
                self._bind(Key("library", spec.class_variable), f"{facts}.library")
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
        equations = []
        for entry, size in zip(axes, self._unpack(shape, len(axes), *runs), strict=True):
            if isinstance(entry, Run):
                self._run(entry, size)
            elif entry.formula is not None:
                equations.append((entry, size))
            elif entry.name is not None:
                with self._unless_broadcast(entry, size):
                    self._bind(Key("size", entry.name), size)
        if self._depth == 0:
            self._equations = self._equate([*self._equations, *equations])
        elif self._equate(equations):
            raise SolverOnly

    def _run(self, run: Run, sizes: str) -> None:
        if run.formula is not None:
            self._doubt_if(f"{sizes} != {self._argument(run.formula, as_shape)}")
        elif run.name is not None and run.broadcast:
            widest = self._variable(Key("broadcast", run.name))
            self._line(f"{widest} = {self.constant(_broadcast)}({widest}, {sizes})")
        elif run.name is not None:
            self._bind(Key("run", run.name), sizes)

    def _equate(self, equations: list[tuple[Axis, str]]) -> list[tuple[Axis, str]]:
        """Write checks for the formulas that can be decided now, and return the other formulas."""
        waiting = []
        for entry, size in equations:
            formula = entry.formula or 0
            unknown = [name for name in names_in(formula) if Key("size", name) not in self._bound]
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
                self._bind(Key("size", unknown[0]), solution)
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
            key = Key("size", formula)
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
        for key, widest in self.variables.items():
            if key.kind == "broadcast" and (run := self.variables.get(Key("run", key.name))):
                joined = f"{self.constant(_broadcast)}({widest}, {run})"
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
