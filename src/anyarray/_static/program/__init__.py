"""The program as text.

`sources` reads files and notebooks, and `project` finds the module behind an import. `syntax`
answers questions about a body without following it. `annotations` reads annotations into specs.
"""
