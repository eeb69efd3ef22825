"""Builds compiled Python packages for the engine. `../build` runs it."""
