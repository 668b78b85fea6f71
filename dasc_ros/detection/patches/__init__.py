"""Finds objects by their patches: propose, look closer, and join the evidence with the corners'."""
