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

# opapi_add_library(<name> <source>...): a shared library that exports only what exports.map names.
function(opapi_add_library name)
  add_library(${name} SHARED ${ARGN})
  add_library(opapi::${name} ALIAS ${name})
  opapi_compile_settings(${name})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib64
    INSTALL_RPATH "$ORIGIN"
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS ${exports})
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
