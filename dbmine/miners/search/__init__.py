"""The searches behind the miners. Importing one loads numba, so the declarations import them late."""
