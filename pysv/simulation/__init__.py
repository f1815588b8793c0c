"""Simulated rooms, noises, scenes and devices, shared by training and evaluation.

Audio is float32 at SAMPLE_RATE, in int16 units. All randomness comes from the caller's generator.
"""
