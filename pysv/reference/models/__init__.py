"""Models that are trained on, or score, rows of features."""
