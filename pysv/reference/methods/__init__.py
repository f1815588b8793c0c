"""The verification methods, composed of front-end stages and models."""
