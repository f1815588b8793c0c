"""Measures how the phrase methods behave on continuous audio."""
