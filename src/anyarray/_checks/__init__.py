"""Run-time checks: annotation, spec, solver, wrapper, message."""
