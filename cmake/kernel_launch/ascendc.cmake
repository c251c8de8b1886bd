# CANN's ascendc_library and its companions. opapi-cc compiles the sources for the chip in SOC_VERSION.

cmake_policy(VERSION 3.22)

include("${CMAKE_CURRENT_LIST_DIR}/Toolkit.cmake")
include(GNUInstallDirs)

# What projects link their host programs with.
if(NOT TARGET host_intf_pub)
  add_library(host_intf_pub INTERFACE)
  target_link_libraries(host_intf_pub INTERFACE opapi_toolkit)
  target_compile_features(host_intf_pub INTERFACE cxx_std_17)
  target_compile_definitions(host_intf_pub INTERFACE _GLIBCXX_USE_CXX11_ABI=0)
  target_compile_options(host_intf_pub INTERFACE -fPIC)
endif()

# _opapi_compile_kernels(<variable for the objects> <target> <source>...)
function(_opapi_compile_kernels variable target)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Chips.cmake")
  string(TOLOWER "${SOC_VERSION}" chip)
  if(NOT DEFINED opapi_arch_${chip})
    list(JOIN opapi_chips ", " chips)
    message(FATAL_ERROR "SOC_VERSION must be one of ${chips}; got '${SOC_VERSION}'")
  endif()
  if(NOT ARGN)
    message(FATAL_ERROR "${target} has no sources")
  endif()

  set(flags --npu-arch=dav-${opapi_arch_${chip}} ${opapi_built_for_${chip}})
  if(RUN_MODE STREQUAL "cpu")
    list(APPEND flags -g -DASCENDC_CPU_DEBUG=1 -D__CCE_KT_TEST__=1)
  endif()
  # The companions are called later, and may hold generator expressions, which may come out empty.
  foreach(option IN ITEMS D I "")
    set(values "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},OPAPI_KERNEL_FLAGS_${option}>>")
    string(REGEX REPLACE ".+" "-\\0" prefix "${option}")
    list(APPEND flags "$<$<BOOL:$<JOIN:${values},>>:${prefix}$<JOIN:${values},$<SEMICOLON>${prefix}>>")
  endforeach()

  set(headers "${CMAKE_BINARY_DIR}/include/${target}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels")
  file(MAKE_DIRECTORY "${headers}" "${folder}")
  set(objects "")
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(name "${source}" NAME)
    string(MD5 hash "${source}")
    string(SUBSTRING ${hash} 0 8 hash)
    set(object "${folder}/${name}.${hash}.o")
    if(object IN_LIST objects OR name MATCHES "[.](h|hpp)$")
      continue()
    endif()
    set(listing "${headers}/${name}.${hash}.h")
    add_custom_command(OUTPUT "${object}" BYPRODUCTS "${listing}"
      COMMAND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/opapi-cc" ${flags} "--launchers=${listing}"
        -MD -MF "${object}.d" -o "${object}" -c -x asc "${source}"
      DEPENDS "${source}" DEPFILE "${object}.d"
      COMMENT "Building the kernels of ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}")
  endforeach()
  set(${variable} ${objects} PARENT_SCOPE)
endfunction()

function(ascendc_library target type)
  string(TOUPPER "${type}" type)
  if(NOT type MATCHES "^(STATIC|SHARED)$")
    message(FATAL_ERROR "ascendc_library: the type must be STATIC or SHARED, got '${type}'")
  endif()
  _opapi_compile_kernels(objects ${target} ${ARGN})
  add_library(${target} ${type} ${objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${CMAKE_BINARY_DIR}/include/${target}>")
  target_link_libraries(${target} PUBLIC opapi_toolkit ${CMAKE_DL_LIBS})
  if(RUN_MODE STREQUAL "cpu")
    include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tikicpulib-config.cmake")
    string(TOLOWER "${SOC_VERSION}" chip)
    target_link_libraries(${target} PUBLIC tikicpulib::${chip})
    target_compile_definitions(${target} INTERFACE OPAPI_LINKS_KERNEL_LIBRARY)
  endif()
  install(TARGETS ${target})
  install(DIRECTORY "${CMAKE_BINARY_DIR}/include/${target}" DESTINATION include)
endfunction()

# A file for aclrtBinaryLoadFromFile. As with CANN, the build itself puts it below the install prefix.
function(ascendc_fatbin_library target)
  _opapi_compile_kernels(objects ${target} ${ARGN})
  get_filename_component(folder "${CMAKE_INSTALL_PREFIX}/fatbin/${target}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
  add_custom_command(OUTPUT "${folder}/${target}.o"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
    COMMAND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/opapi-cc" -shared ${objects} -o "${folder}/${target}.o"
    DEPENDS ${objects} VERBATIM)
  add_custom_target(${target} ALL DEPENDS "${folder}/${target}.o")
endfunction()

# As with CANN, the scope of these three changes nothing: they are for the library's own sources.
function(ascendc_compile_definitions target scope)
  string(REGEX REPLACE "(^|[;:])-D" "\\1" definitions "${ARGN}")
  set_property(TARGET ${target} APPEND PROPERTY OPAPI_KERNEL_FLAGS_D ${definitions})
endfunction()

function(ascendc_include_directories target scope)
  foreach(folder IN LISTS ARGN)
    if(NOT folder MATCHES "^[$]<")
      get_filename_component(folder "${folder}" ABSOLUTE)
    endif()
    set_property(TARGET ${target} APPEND PROPERTY OPAPI_KERNEL_FLAGS_I "${folder}")
  endforeach()
endfunction()

function(ascendc_compile_options target scope)
  set(options "")
  set(end "")
  foreach(option IN LISTS ARGN)
    if(option STREQUAL "-forward-options-to-host-compiler")
      set(option -Xhost-start)
      set(end -Xhost-end)
    elseif(option MATCHES "^SHELL:(.*)")
      separate_arguments(option UNIX_COMMAND "${CMAKE_MATCH_1}")
    endif()
    list(APPEND options ${option})
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY OPAPI_KERNEL_FLAGS_ ${options} ${end})
endfunction()
