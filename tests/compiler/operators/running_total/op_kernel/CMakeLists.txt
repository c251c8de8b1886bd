# As in the vendor's repositories. opapi reads this file, and does not run it.
add_kernel_sources(COMPUTE_UNITS ascend910b AUTO_SYNC false)
