"""The ops as ONNX models, for any runtime."""
