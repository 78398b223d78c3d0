"""One adapter for each library. The registry imports each on first need."""
