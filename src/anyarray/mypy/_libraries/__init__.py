"""The libraries' functions and methods: which rule each name means, and how it takes arguments."""
