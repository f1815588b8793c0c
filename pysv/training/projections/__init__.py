"""Trainers of the linear extractors: templates, phonetic projection and background codebook."""
