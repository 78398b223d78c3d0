"""`anyarray lsp`: the shape engine as a language server.

`server` speaks the protocol, and makes the open `documents` from the editor's `texts`. It hands
each version of one to the `worker`, a thread that runs the engine. There, `mending` makes
half-typed code parse, and `nearness` picks the functions to check first. The results are
`findings`, which move with their lines until newer ones arrive, and which `answers` puts in the
protocol's terms.
"""
