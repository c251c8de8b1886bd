find_package(hwy 1.0.3 REQUIRED)
find_package(Boost REQUIRED COMPONENTS context)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)

opapi_sources(ascendcl_sources common runtime check aicore aicpu simd)
opapi_add_library(ascendcl ${ascendcl_sources})
target_link_libraries(ascendcl PRIVATE Boost::context hwy::hwy spdlog::spdlog nlohmann_json::nlohmann_json Threads::Threads
  ${CMAKE_DL_LIBS})

# The chip profiles become a string literal, so that the library needs no file at run time.
file(READ runtime/chips.json chips)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/chips.json.inc CONTENT "R\"json(@chips@)json\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtime/chips.json)
set_source_files_properties(runtime/chip.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/embedded)

# Integer lanes wrap, as they do on the chip.
opapi_sources(simd_sources simd)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-trapping-math;-Wno-psabi")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Highway's NEON target has this extension. As a pragma it would not reach implicit constructors.
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

add_executable(npu-smi tools/npu_smi.cpp)
opapi_compile_settings(npu-smi)
target_compile_definitions(npu-smi PRIVATE OPAPI_VERSION="${PROJECT_VERSION}")
target_link_libraries(npu-smi PRIVATE ascendcl)
set_target_properties(npu-smi PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH "$ORIGIN/../lib64")

opapi_sources(nnopbase_sources executor)
opapi_add_library(nnopbase ${nnopbase_sources})
target_link_libraries(nnopbase PUBLIC ascendcl)
