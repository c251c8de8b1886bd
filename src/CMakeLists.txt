opapi_need_boost_context()
opapi_need_spdlog()
opapi_need_json()

opapi_sources(ascendcl_sources base runtime observe aicore aicpu simd absent)
opapi_add_library(ascendcl ${ascendcl_sources})
target_link_libraries(ascendcl PRIVATE Boost::context spdlog::spdlog nlohmann_json::nlohmann_json Threads::Threads
  ${CMAKE_DL_LIBS})

# The chip profiles become a string literal, so that the library needs no file at run time.
file(READ runtime/device/chips.json chips)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/chips.json.inc CONTENT "R\"json(@chips@)json\"\n" @ONLY)

file(STRINGS absent/symbols.txt absent)
list(TRANSFORM absent REPLACE ".+" "OPAPI_ABSENT(\\0)")
list(JOIN absent "\n" absent)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/absent_symbols.inc CONTENT "@absent@\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtime/device/chips.json absent/symbols.txt)
set_source_files_properties(runtime/device/chip.cpp absent/absent.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/embedded)

opapi_simd_sources(ascendcl)

add_executable(npu-smi tools/npu_smi.cpp)
opapi_compile_settings(npu-smi)
target_compile_definitions(npu-smi PRIVATE OPAPI_VERSION="${PROJECT_VERSION}")
target_link_libraries(npu-smi PRIVATE ascendcl)
set_target_properties(npu-smi PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH "$ORIGIN/../lib64")

opapi_sources(nnopbase_sources executor)
opapi_add_library(nnopbase ${nnopbase_sources})
target_link_libraries(nnopbase PUBLIC ascendcl)

opapi_sources(hccl_sources collective)
opapi_add_library(hccl ${hccl_sources})
target_link_libraries(hccl PUBLIC ascendcl)
