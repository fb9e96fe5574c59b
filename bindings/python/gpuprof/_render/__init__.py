"""Presents results: text, HTML, the roofline and pandas tables."""
