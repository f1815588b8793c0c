"""Error rates of the four main methods: docs/results/accuracy.md and the README."""
