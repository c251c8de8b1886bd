set(CMAKE_ASC_COMPILER "${OPAPI_PREFIX}/bin/opapi-cc" CACHE FILEPATH "The Ascend C compiler")
set(CMAKE_ASC_COMPILER_ENV_VAR "")
find_program(CMAKE_AR ar REQUIRED)
configure_file("${CMAKE_CURRENT_LIST_DIR}/CMakeASCCompiler.cmake.in"
  "${CMAKE_PLATFORM_INFO_DIR}/CMakeASCCompiler.cmake" @ONLY)
