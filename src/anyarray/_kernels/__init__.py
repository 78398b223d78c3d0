"""Loops over raw memory. They know no array class, and trust their callers on bounds."""
