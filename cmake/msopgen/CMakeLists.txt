# The package of the msopgen project in OPERATOR_PROJECT. build.cmake configures and builds this.
cmake_minimum_required(VERSION 3.22)
project(operators CXX)
find_package(ASC REQUIRED PATHS "${CMAKE_CURRENT_LIST_DIR}/../../.." NO_DEFAULT_PATH)

file(GLOB host CONFIGURE_DEPENDS "${OPERATOR_PROJECT}/op_host/*.cpp" "${OPERATOR_PROJECT}/op_host/*.cc")
npu_op_package(${vendor_name} TYPE RUN)
npu_op_library(cust_opapi ACLNN)
npu_op_library(cust_optiling TILING ${host})
npu_op_kernel_library(kernels SRC_BASE "${OPERATOR_PROJECT}/op_kernel")
npu_op_package_add(${vendor_name} LIBRARY cust_opapi cust_optiling kernels)

# The project gives its kernels' options in calls of a function from its own cmake folder.
function(add_ops_compile_options)
  npu_op_kernel_options(kernels ${ARGN})
endfunction()
set(kernel_settings "${OPERATOR_PROJECT}/op_kernel/CMakeLists.txt")
if(EXISTS "${kernel_settings}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${kernel_settings}")
  file(READ "${kernel_settings}" text)
  # Only those that start a line: an indented one depends on a condition.
  string(REGEX MATCHALL "\nadd_ops_compile_options *\\([^)]*\\)" calls "\n${text}")
  string(REGEX REPLACE "[$]{CMAKE_CURRENT_(SOURCE|LIST)_DIR}" "${OPERATOR_PROJECT}/op_kernel" calls "${calls}")
  string(REGEX REPLACE "[$]{(CMAKE|PROJECT)_SOURCE_DIR}" "${OPERATOR_PROJECT}" calls "${calls}")
  cmake_language(EVAL CODE ${calls} "")
endif()
