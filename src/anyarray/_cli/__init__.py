"""The `anyarray` command.

`main` reads its arguments. `check` finds files and has them checked, and `formats` prints the
reports. `info` says what works on this machine.
"""
