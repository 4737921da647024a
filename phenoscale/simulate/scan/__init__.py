"""Leaves laid on a scanner, a cloth or a light box."""
