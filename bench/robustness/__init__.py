"""Non-speech sounds, perturbed probes and bad enrollments: docs/results/robustness.md."""
