#pragma once

namespace zdnn::hostcuda {

// Under `--torch-fallback`, in a Python process, arranges for the package that ZDNN_TORCH_FALLBACK names to
// be started while `torch.cuda` is imported. Otherwise, and after the first time, it does nothing.
void watch_for_pytorch();

}  // namespace zdnn::hostcuda
