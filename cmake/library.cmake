# How every library of the project is compiled and linked.

set(OPAPI_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# opapi_sources(<variable> <folder>...): the C++ sources below the folders. A new file needs no CMake edit.
function(opapi_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Settings for any target that is built from the project's own code.
function(opapi_compile_settings target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  # Without contraction, a multiply and an add round twice on every host, as they do on the chip.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
  if(OPAPI_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${OPAPI_SANITIZE} -fno-sanitize-recover=all -g1)
    target_link_options(${target} PRIVATE -fsanitize=${OPAPI_SANITIZE})
  endif()
endfunction()

# opapi_add_library(<name> <source>...): a shared library that exports only what codegen/exports.py chooses.
function(opapi_add_library name)
  add_library(${name} SHARED ${ARGN})
  add_library(opapi::${name} ALIAS ${name})
  opapi_compile_settings(${name})
  set(exporter ${PROJECT_SOURCE_DIR}/codegen/exports.py)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  add_custom_command(TARGET ${name} PRE_LINK COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${Python3_EXECUTABLE} -I ${exporter} ${exports} ${PROJECT_VERSION} ${CMAKE_NM} $<TARGET_OBJECTS:${name}>)
  set_target_properties(${name} PROPERTIES
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib64
    INSTALL_RPATH "$ORIGIN"
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS ${exporter})
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:include>)
  # Optimised whatever the build type: a parent project's debug build should not slow its device down.
  target_compile_options(${name} PRIVATE -O2 -fno-semantic-interposition -fno-plt -fno-math-errno -fno-strict-aliasing
    $<$<BOOL:${OPAPI_WERROR}>:-Werror>)
  target_link_options(${name} PRIVATE -Wl,--version-script=${exports} -Wl,-Bsymbolic-functions -Wl,-z,nodelete)
  if(NOT OPAPI_SANITIZE)
    target_link_options(${name} PRIVATE -Wl,-z,defs)
  endif()
endfunction()

# opapi_simd_sources(<library>): settings for its sources in a folder named simd, the only ones that see Highway.
function(opapi_simd_sources library)
  target_link_libraries(${library} PRIVATE hwy::hwy)
  get_target_property(sources ${library} SOURCES)
  set(options -fwrapv -fno-trapping-math -Wno-psabi)  # Integer lanes wrap, as they do on the chip.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # Highway's NEON target has this extension. As a pragma it would not reach implicit constructors.
    list(APPEND options -march=armv8-a+crypto)
  endif()
  if(OPAPI_SANITIZE)
    # With a check on each inlined vector's pointer and scope, one of these files takes minutes. Bounds are still checked.
    list(APPEND options -O1 -fno-sanitize=null,pointer-overflow,object-size,alignment,vptr
      -fno-sanitize-address-use-after-scope)
  endif()
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    if(path MATCHES "/simd/")
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS ${options})
    endif()
  endforeach()
endfunction()
