"""The Cobaya theories, and the trained files that ship with them."""
