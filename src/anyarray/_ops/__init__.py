"""Operations that work on every backend."""
