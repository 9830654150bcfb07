"""Two feature sets go in and their similarity comes out."""
