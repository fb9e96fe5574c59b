"""Processes that are profiled as a whole, or while they serve."""
