"""The GPU benchmarks: PyTorch on zdnn, beside NVIDIA's cuDNN and no cuDNN."""
