"""`psi init`: a first monitor file, guessed from the data."""
