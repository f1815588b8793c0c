"""The neural networks: the speaker encoder and the phrase spotter, from speech to int8."""
