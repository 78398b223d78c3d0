"""The program as text.

`sources` reads files and notebooks, `files` keeps their present versions, and `project` finds the
module behind an import. `syntax` answers questions about a body without following it. `annotations`
reads annotations into specs.
"""
