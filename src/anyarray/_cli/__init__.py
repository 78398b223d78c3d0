"""The `anyarray` command.

`main` reads its arguments. `check` finds files and has them checked, and `formats` prints the
reports. `run` runs a program with run-time checks. `info` says what works on this machine.
"""
