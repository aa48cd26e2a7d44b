"""A network as an ONNX model that runs alone, and such a model as a network again."""
