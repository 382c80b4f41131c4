"""The local engine runs models in this process, on ONNX Runtime."""
