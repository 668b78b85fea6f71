"""Patch features of a pretrained network. Its libraries are imported only when a network is used."""
