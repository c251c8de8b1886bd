add_subdirectory(unit)
add_subdirectory(bench)
add_subdirectory(install)
add_subdirectory(compiler)
