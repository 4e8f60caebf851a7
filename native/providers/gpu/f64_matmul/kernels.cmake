add_device_kernel(product_f64 product.c)
