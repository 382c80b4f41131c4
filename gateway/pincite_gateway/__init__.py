"""The gateway: every call to a model goes through here."""

import os

# Left alone, ONNX Runtime and the hub's client report to their makers. Both read these as they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
