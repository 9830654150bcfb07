"""The learned detector: things by name, from two pretrained networks."""
