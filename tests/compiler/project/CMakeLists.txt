# A project as a user would write it, built against the build tree.
cmake_minimum_required(VERSION 3.22)
find_package(ASC REQUIRED)
project(compiler_test LANGUAGES ASC CXX)
include(../../../cmake/dependencies.cmake)
opapi_need_googletest()

add_subdirectory(../../../docs/examples/kernels examples)
opapi_add_custom_operators(test_operators FOLDERS ../operators/by_hand ../operators/fold ../operators/running_total)

add_library(loaded_object OBJECT ../loaded.asc)
add_library(loaded MODULE $<TARGET_OBJECTS:loaded_object>)
set_target_properties(loaded PROPERTIES LINKER_LANGUAGE ASC)
set_source_files_properties(../binary_test.asc PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS
  "LIBRARY=\"$<TARGET_FILE:loaded>\";OBJECT=\"$<TARGET_OBJECTS:loaded_object>\"")

add_executable(compiler_test ../binary_test.asc
  ../checker_test.asc ../checker_cores_test.asc ../cube_test.asc ../language_test.asc
  ../launch_test.asc ../manual_sync.asc ../neighbour.asc ../custom_operator_test.cpp)
# They are slow to optimise.
set_source_files_properties(../cube_test.asc ../language_test.asc ../launch_test.asc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(../manual_sync.asc PROPERTIES COMPILE_OPTIONS "--cce-auto-sync=off;-g")
target_link_libraries(compiler_test PRIVATE cust_opapi test_operators GTest::gmock GTest::gtest_main)
add_dependencies(compiler_test loaded)
