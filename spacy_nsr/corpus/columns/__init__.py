"""Looking at a column file (`rows`, `preamble`, `profile`) to freeze its layout (`inference`)."""
