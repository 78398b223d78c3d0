"""Types that only checkers read. `Array` itself is in `_contract`, and the native ones in `native`.

`standard` has the functions of the Array API, and `functions` says what class `namespace`,
`asarray` and `scan` give.
"""
