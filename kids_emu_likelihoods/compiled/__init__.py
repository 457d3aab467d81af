"""Running the models under JAX: compilation, its cache, and calls back to Python."""
