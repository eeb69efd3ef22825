"""Runs the packages' own tests. `../test` starts it."""
