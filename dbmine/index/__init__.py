"""Mining indexes: their stored format, and how they are built and refreshed."""
