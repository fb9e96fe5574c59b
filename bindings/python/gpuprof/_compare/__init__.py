"""Compares two reports against limits (docs/comparing.md)."""
