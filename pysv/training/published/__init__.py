"""Backgrounds, cohorts and default thresholds of the published methods."""
