cmake_minimum_required(VERSION 3.22)
project(opapi VERSION 0.1.0 DESCRIPTION "CANN's two-phase operator API for ordinary CPUs" LANGUAGES C CXX)

option(OPAPI_WERROR "Treat warnings in the libraries as errors" OFF)
set(OPAPI_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  include(CTest)
endif()

find_package(Threads REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

include(cmake/library.cmake)
add_subdirectory(src)
add_subdirectory(op_host)
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(docs/examples)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  add_subdirectory(tests)
endif()
