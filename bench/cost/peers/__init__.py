"""Other libraries, downloaded and counted on the same inputs as pysv."""
