"""Shows results: in the terminal, as figures, as a page and for CI. Computes none."""
