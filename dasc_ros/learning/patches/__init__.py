"""Learns the patch detector: scenes -> examples -> dictionaries, heads and galleries."""
