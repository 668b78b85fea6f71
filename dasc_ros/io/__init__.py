"""Images, videos, bags and labelled data, in and out."""
