"""What users do with a chain."""
