"""Making all the arguments of one call, around the values and the sizes that were given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from anyarray._checks.calling.signature import NOTHING
from anyarray._checks.solving.bindings import Bindings, Scope, sizes_bound
from anyarray._checks.solving.match_array import Call
from anyarray._checks.solving.message import Mismatch
from anyarray._checks.solving.solver import Solver
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import HOST_BACKEND, backend_named
from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.metadata.size import Size
from anyarray._contract.plugins import GENERIC
from anyarray._contract.wording import show
from anyarray._spec.formulas import Reference, evaluate
from anyarray._spec.specs import ArraySpec, Each, Other, Run, Spec, references_in, walk, with_arrays
from anyarray.testing._arrays import admits_backend, find_backend, make, own_backend
from anyarray.testing._choices import ByRule, Choices
from anyarray.testing._shapes import Shapes, without_references
from anyarray.testing._sizes import NoSizes
from anyarray.testing._sketch import Assembly, Blank, CannotDraw, Integer, Sketcher
from anyarray.testing._subject import Subject, arrays_in

_MOST_ELEMENTS = 2**26
_OPTIONS = ("backend", "backends", "sizes", "dtypes", "min_size", "max_size", "elements")


class Drawn(NamedTuple):
    """The arguments by parameter, and the size of each axis that was free to vary."""

    values: dict[str, Any]
    sizes: dict[str, int]


@dataclass
class Request:
    """A function, with the values, the sizes and the dtypes that its caller gave."""

    subject: Subject
    given: Mapping[str, Any]
    sizes: Mapping[str, Any]
    dtypes: Sequence[DType]

    def __post_init__(self) -> None:
        if not isinstance(self.sizes, Mapping):
            raise TypeError(f"sizes must be a dict, such as {{'n': 3}}; got {show(self.sizes)}")
        self.subject.require_parameters(self.given)
        self.subject.require_axes(self.sizes)

    def backend(self, name: str | None) -> Backend:
        """The backend of that name, or else of the annotations' class or the given arrays."""
        subject = self.subject
        inputs = [slot.spec for key, slot in subject.inputs.items() if key not in subject.bound]
        arrays = arrays_in(inputs) or arrays_in(subject.outputs)
        own = next(filter(None, map(own_backend, arrays)), None)
        if name is None:
            names = (x.backend for x in self._solve_given()[1] if x.backend not in (None, GENERIC))
            return own or backend_named(next(names, None) or HOST_BACKEND)
        backend = find_backend(name)
        if own and not any(admits_backend(array, backend) for array in arrays):
            raise TypeError(
                f"no annotation of {subject.name}() admits arrays of the {backend.name!r} backend; "
                f"ask for {own.name!r}, or annotate with Array"
            )
        return backend

    def require_drawable(self, backend: Backend, later: Sequence[str]) -> None:
        """Raise now if a parameter cannot be drawn. The values of `later` are still to come."""
        try:
            self._sketch(Sketcher(ByRule(), backend), dict.fromkeys([*self.given, *later]))
        except CannotDraw as error:
            raise self._explained(error) from None

    def draw(self, backend: Backend, choices: Choices) -> Drawn:
        """Arguments that fit the annotations. Those that keep their defaults are left out."""
        try:
            drawn = self._draw(backend, choices)
        except CannotDraw as error:
            raise self._explained(error) from error.__cause__
        except NoSizes as error:
            raise NoSizes(f"{self.subject.name}(): {error}; pass sizes= that fit") from None
        self.subject.check(drawn.values)
        return drawn

    def _draw(self, backend: Backend, choices: Choices) -> Drawn:
        subject, (bindings, infos) = self.subject, self._solve_given()
        decided = {key: binding.value for key, binding in bindings.items()}
        dtypes = self.dtypes or [info.dtype for info in infos if info.dtype.kind == "f"]
        sketcher = Sketcher(choices, backend, decided, dtypes, self.sizes)
        sketches, scope = self._sketch(sketcher, self.given)

        shapes = Shapes(choices)
        shapes.adopt(bindings)
        given = [
            x.spec for key, x in subject.inputs.items() if key in {*subject.bound, *self.given}
        ]
        # Arguments come first, to get the smallest sizes: `k` must often be at most `n`.
        for array in _outer_arrays([*subject.outputs, *given]):
            shapes.link(array, scope)
        for blank in sketcher.blanks:
            for array in blank.specs:
                shapes.link(array, blank.scope)
        formulas = {blank: shapes.of(blank) for blank in sketcher.blanks}
        for array in _outer_arrays(subject.outputs):
            shapes.demand_of_result(array, scope)

        used = {size for info in infos for size in info.shape if isinstance(size, int)}
        sizes = shapes.problem.solve(choices, used)
        found = {blank: tuple(evaluate(x, sizes) for x in formulas[blank]) for blank in formulas}
        bound = min(used.union(sizes.values(), *found.values()), default=2)

        def finish(sketch: Any) -> Any:
            if isinstance(sketch, Blank):
                if math.prod(shape := found[sketch]) > _MOST_ELEMENTS:
                    raise NoSizes(f"`{sketch.label}` would be too large, with the shape {shape}")
                values = choices.elements(sketch.label, shape, sketch.dtype, bound)
                return make(values, sketch.dtype, sketch.backend)
            if isinstance(sketch, Integer):
                return (
                    sizes[name] if (name := f"{{{sketch.label}}}") in sizes else choices.integer()
                )
            if not isinstance(sketch, Assembly):
                return sketch
            parts = {key: finish(part) for key, part in sketch.parts.items()}
            try:
                return sketch.build(parts)
            except Exception as error:
                raise CannotDraw(sketch.label, f"building it raised {error!r}") from error

        free = {name: size for name, size in sizes.items() if name not in shapes.problem.known}
        return Drawn({name: finish(sketch) for name, sketch in sketches.items()}, free)

    def _solve_given(self) -> tuple[Bindings, list[ArrayInfo]]:
        """What the given sizes and values bind, and the arrays among those values."""
        known: Bindings = {}
        entries = [entry for array in arrays_in(self.subject.specs) for entry in array.axes]
        for name, size in self.sizes.items():
            is_run = any(isinstance(entry, Run) and entry.name == name for entry in entries)
            parts = size if is_run else [size]
            if not isinstance(parts, tuple | list) or any(
                type(n) is not int or n < 0 for n in parts
            ):
                wanted = "a shape, such as (2, 3)" if is_run else "an integer of at least 0"
                raise TypeError(f"sizes[{name!r}] must be {wanted}; got {size!r}")
            known |= sizes_bound(name, Size(size) if is_run else size, "sizes=")
        infos: list[ArrayInfo] = []
        call = Call(Scope(str), lambda *_: None, lambda _, info: infos.append(info))
        solver = Solver(call, known)
        for name, value in {**self.subject.bound, **self.given}.items():
            if (slot := self.subject.inputs.get(name)) and value is not slot.exempt:
                try:
                    solver.require(with_arrays(slot.spec, without_references), value, slot.place)
                except Mismatch as mismatch:
                    raise mismatch.to_error(self.subject.name) from None
        return solver.solutions[0], infos

    def _sketch(self, sketcher: Sketcher, given: Mapping[str, Any]) -> tuple[dict[str, Any], Scope]:
        """A sketch or a given value for each parameter, and the scope that finds them."""
        subject, sketches = self.subject, dict(given)
        defaults = {name: one.default for name, one in subject.parameters.items()} | subject.bound
        scope = Scope(lambda reference: (defaults | sketches)[reference.argument])
        references = references_in(subject.specs)
        for name, one in subject.parameters.items():
            if name in sketches or name in subject.bound:
                continue
            if name in subject.inputs and (one.default is NOTHING or _has_arrays(subject, name)):
                spec, keys = subject.inputs[name].spec, None
                if isinstance(spec, Each) and spec.over_values and one.kind is not one.VAR_KEYWORD:
                    keys = next(iter(subject.reader.read_arguments(one.annotation)[1]), None)
                sketches[name] = sketcher.sketch(spec, name, scope, keys)
            elif one.default is NOTHING and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                is_size = one.annotation is NOTHING and Reference(name) in references
                spec = Other(int) if is_size else subject.reader.read(one.annotation)
                sketches[name] = sketcher.sketch(spec, name, scope)
        return sketches, scope

    def _explained(self, error: CannotDraw) -> TypeError:
        label, reason = error.args
        name = parameter_of(label)
        remedy = f"Pass a value for it, as `{name}=...`"
        if name in _OPTIONS:
            remedy = f"Bind it first, with functools.partial(..., {name}=...)"
        return TypeError(f"{self.subject.name}(): cannot draw `{label}`: {reason}. {remedy}.")


def parameter_of(label: str) -> str:
    """The parameter in which a label such as `layers[0].w` lies."""
    return label.partition(".")[0].partition("[")[0]


def _has_arrays(subject: Subject, name: str) -> bool:
    return bool(arrays_in([subject.inputs[name].spec]))


def _outer_arrays(specs: list[Spec]) -> list[ArraySpec]:
    return [part for spec in specs for part in walk(spec) if isinstance(part, ArraySpec)]
