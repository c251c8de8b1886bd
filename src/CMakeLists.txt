find_package(hwy 1.0.3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)

opapi_sources(ascendcl_sources common runtime aicore aicpu simd)
opapi_add_library(ascendcl ${ascendcl_sources})
target_link_libraries(ascendcl PRIVATE hwy::hwy spdlog::spdlog nlohmann_json::nlohmann_json Threads::Threads)

# Integer lanes wrap, as they do on the chip.
opapi_sources(simd_sources simd)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-trapping-math;-Wno-psabi")
