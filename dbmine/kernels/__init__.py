"""Small numba functions over flat arrays. Importing a module here imports numba, so callers do it late."""
