"""What each operation means, in float64 NumPy. Nothing here calls a libcudnn."""
