"""Which tracks the model classifies in a frame, and the pictures that it gets of them."""
