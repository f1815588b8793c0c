"""Measurements that users run: the self-test, the cost of a lock, and training against EM."""
