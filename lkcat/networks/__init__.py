"""Pretrained networks: their weights, their ONNX graphs, and running them."""
