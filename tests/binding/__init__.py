"""A ctypes binding of the C ABI. The catalogue gives the signatures, so no operator needs glue."""
