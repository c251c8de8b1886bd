# opapi-cc comes with this package, so there is no unknown compiler to try out.
set(CMAKE_ASC_COMPILER_WORKS 1 CACHE INTERNAL "")
