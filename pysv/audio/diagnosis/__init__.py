"""What is wrong with a microphone, from one of its recordings."""
