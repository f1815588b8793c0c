"""Back ends: the fusion weights and thresholds of an extractor, fitted on simulated episodes."""
