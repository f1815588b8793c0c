"""The experiments of Memon and Lech and of Pop and Lupu, repeated on other speech."""
