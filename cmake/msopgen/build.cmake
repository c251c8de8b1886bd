# cmake [-DASCEND_COMPUTE_UNIT=<chip>] -P build.cmake, in the folder of an msopgen project, takes the place of its
# build.sh: it makes build_out/custom_opp_*.run.

cmake_minimum_required(VERSION 3.22)

set(project "${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT IS_DIRECTORY "${project}/op_host" OR NOT IS_DIRECTORY "${project}/op_kernel")
  message(FATAL_ERROR "run this in the folder that has op_host and op_kernel, not in ${project}")
endif()

set(presets "{}")
if(EXISTS "${project}/CMakePresets.json")
  file(READ "${project}/CMakePresets.json" presets)
endif()
set(settings "")
foreach(name IN ITEMS ASCEND_COMPUTE_UNIT vendor_name)
  string(JSON preset ERROR_VARIABLE is_missing GET "${presets}" configurePresets 0 cacheVariables ${name} value)
  if(NOT DEFINED ${name} AND NOT is_missing)
    set(${name} "${preset}")
  endif()
  if(DEFINED ${name})
    string(REPLACE ";" "\;" value "${${name}}")
    list(APPEND settings "-D${name}=${value}")
  endif()
endforeach()

# A folder of its own, because the project's build.sh may have left a cache in build_out.
set(build "${project}/build_out/opapi")
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${build}"
  "-DOPERATOR_PROJECT=${project}" "-DCMAKE_INSTALL_PREFIX=${project}/build_out" ${settings})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}" --build "${build}" --target package)
