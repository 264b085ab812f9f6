"""Reads dbmine's statements and rewrites MINE to plain SQL. Nothing here touches data."""
