"""Readers that turn a release, or a description, into one survey value."""
