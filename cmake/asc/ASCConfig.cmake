# find_package(ASC) makes the language ASC known, so call it before project(... LANGUAGES ASC CXX).

get_filename_component(OPAPI_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

# The vendor's package sets these, and projects read them.
set(ASCEND_CANN_PACKAGE_PATH "${OPAPI_PREFIX}")
set(ASCEND_CANN_PACKAGE_LINUX_PATH "${OPAPI_PREFIX}")

include("${CMAKE_CURRENT_LIST_DIR}/CustomOperators.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/OperatorPackages.cmake")
