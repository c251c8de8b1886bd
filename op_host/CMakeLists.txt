# The catalogue decides which sources exist, so it is read when CMake runs, and CMake runs again when it changes.
file(GLOB catalogue CONFIGURE_DEPENDS *.ops */*.ops ${PROJECT_SOURCE_DIR}/codegen/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalogue})
execute_process(COMMAND ${Python3_EXECUTABLE} -B -m codegen.generate ${OPAPI_GENERATED_DIR}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
file(GLOB wrappers ${OPAPI_GENERATED_DIR}/wrappers/*.cpp)

opapi_sources(opapi_sources ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/op_kernel ${PROJECT_SOURCE_DIR}/src/custom
  ${PROJECT_SOURCE_DIR}/src/aclop)
opapi_add_library(opapi ${opapi_sources} ${wrappers} ${PROJECT_SOURCE_DIR}/src/simd/dispatch.cpp)
target_link_libraries(opapi PUBLIC nnopbase)
add_dependencies(opapi hccl)  # torch_npu needs both in order to load.
# Only the factorisations see Eigen.
opapi_need_eigen()
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
opapi_sources(linalg_sources ${PROJECT_SOURCE_DIR}/op_kernel/linalg/aicpu)
set_source_files_properties(${linalg_sources} PROPERTIES COMPILE_OPTIONS "-isystem${eigen_headers}")
opapi_simd_sources(opapi)
target_include_directories(opapi PRIVATE ${OPAPI_GENERATED_DIR} PUBLIC
  $<BUILD_INTERFACE:${OPAPI_GENERATED_DIR}/include>
  $<BUILD_INTERFACE:${OPAPI_GENERATED_DIR}/include/aclnnop>
  $<INSTALL_INTERFACE:include/aclnnop>)

# A running extreme loses a third of its speed if its short loop straddles two cache lines.
set_property(SOURCE ${PROJECT_SOURCE_DIR}/op_kernel/reduce/simd/scan.cpp APPEND PROPERTY COMPILE_OPTIONS
  -falign-loops=64)
