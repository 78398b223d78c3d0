"""What works on every backend.

`namespace` reaches an array's own library, and `converting` moves it to another. `general_scan`
computes in any namespace, for both `base`, which is `ArrayBase`, and `scanning`, which is `scan`.
`in_graph` makes a call one node of the graph of `torch.compile`.
"""
