"""The fast path: generated statements by which a wrapper accepts a call without the solver.

They only ever accept. On any doubt they raise, whatever exception comes to hand, and the solver
decides. The source holds our own words, integers and numbered names; all else is a constant.

`values` walks unions and containers down to `arrays`, and both emit lines through the `writer`.
"""
