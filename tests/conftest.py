def pytest_addoption(parser):
    parser.addoption(
        "--real-gpu",
        action="store_true",
        help="run gpu_kernels and cuda_engine on the system's CUDA driver, not on the emulated one",
    )
