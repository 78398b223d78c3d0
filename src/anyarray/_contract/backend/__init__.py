"""How a library joins the contract.

An adapter implements `interface`, and any of the optional `groups`. The `registry` finds it for an
array, and `describe` reads the array through it.
"""
