"""Grading the quality of articles."""
