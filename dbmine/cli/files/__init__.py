"""Reads the file that `dbmine mine` is given, and works out how it holds its baskets."""
