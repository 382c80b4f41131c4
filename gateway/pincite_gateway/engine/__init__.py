"""The local engine: models run in this process, on ONNX Runtime."""
