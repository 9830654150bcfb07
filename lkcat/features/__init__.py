"""A crop goes in and its features come out."""
