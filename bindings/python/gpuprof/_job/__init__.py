"""Merges the reports of a job's ranks, and names the slowest (docs/many-ranks.md)."""

# Pickles made by 1.0 look these up here.
from .summary import Imbalance, Job, Rank, Straggler

__all__ = ["Imbalance", "Job", "Rank", "Straggler"]
