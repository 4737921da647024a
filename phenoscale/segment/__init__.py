"""From arrays to masks. Networks come in as callables."""
