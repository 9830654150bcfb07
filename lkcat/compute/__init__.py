"""How the hot loops run: compilation, vector instructions and threads."""
