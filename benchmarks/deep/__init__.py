"""Benchmarks of the `deep` preset."""
