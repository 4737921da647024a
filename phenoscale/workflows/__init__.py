"""The public functions, wired from the packages below."""
