import os

# ONNX Runtime's wheel otherwise reports to its makers over the internet.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
