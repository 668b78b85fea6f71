"""From an image to descriptors. Each front end has a folder."""
