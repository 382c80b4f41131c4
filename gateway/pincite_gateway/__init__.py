"""The gateway: every call to a model goes through here."""

import os

# ONNX Runtime and the Hugging Face client send telemetry unless these variables are set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
