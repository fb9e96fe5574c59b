"""Compares two reports: against limits, or for what a change did (docs/comparing.md)."""
