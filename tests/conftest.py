import signal

# A script's background job starts with SIGINT ignored, which children that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--real-gpu",
        action="store_true",
        help="run gpu_kernels and cuda_engine on the system's CUDA driver, not on the emulated one",
    )
