# find_package(tikicpulib) gives tikicpulib::<chip>, with which a plain C++ compiler builds kernels for ICPU_RUN_KF.

cmake_policy(VERSION 3.22)

function(_opapi_add_cpu_mode_targets)
  get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../.." ABSOLUTE)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Chips.cmake")
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Toolkit.cmake")

  # Not imported, so that this folder is no system folder and comes before the toolkit's.
  add_library(opapi_cpu_mode INTERFACE)
  target_include_directories(opapi_cpu_mode INTERFACE "${prefix}/include/opapi/cpu_mode")
  target_link_libraries(opapi_cpu_mode INTERFACE opapi_toolkit)
  target_compile_features(opapi_cpu_mode INTERFACE cxx_std_17)
  target_compile_definitions(opapi_cpu_mode INTERFACE
    OPAPI_CPU_MODE ASCENDC_CPU_DEBUG=1 ASCENDC_DEBUG=1 __CCE_KT_TEST__=1)
  # Each operation rounds on its own, as on the chip, and kernels reinterpret memory freely.
  target_compile_options(opapi_cpu_mode INTERFACE -ffp-contract=off -fno-strict-aliasing
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconcepts>)

  foreach(chip IN LISTS opapi_chips)
    string(TOLOWER ${chip} lower)
    string(REGEX REPLACE "^A" a mixed ${chip})
    add_library(tikicpulib::${chip} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(tikicpulib::${chip} INTERFACE opapi_cpu_mode)
    target_compile_definitions(tikicpulib::${chip} INTERFACE ${opapi_macros_${opapi_arch_${lower}}})
    target_compile_options(tikicpulib::${chip} INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${opapi_built_for_${lower}}>")
    foreach(spelling IN ITEMS ${lower} ${mixed})
      if(NOT TARGET tikicpulib::${spelling})
        add_library(tikicpulib::${spelling} ALIAS tikicpulib::${chip})
      endif()
    endforeach()
  endforeach()
endfunction()

if(NOT TARGET opapi_cpu_mode)
  _opapi_add_cpu_mode_targets()
endif()
