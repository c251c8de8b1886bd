# What CANN's project templates look for in the toolkit. A wheel has no symbolic links, so each other name for a file is
# a small file that leads to it.

set(machine ${CMAKE_SYSTEM_PROCESSOR}-linux)

# opapi_forward(<FILES or PROGRAMS> <content> <to> <path>...): @way@ in the content is the way from each path to <to>.
function(opapi_forward kind content to)
  foreach(path IN LISTS ARGN)
    get_filename_component(folder ${path} DIRECTORY)
    file(RELATIVE_PATH way /${folder} /${to})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${path} CONTENT "${content}\n" @ONLY)
    if(kind STREQUAL "PROGRAMS")
      file(CHMOD ${PROJECT_BINARY_DIR}/${path} PERMISSIONS
        OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    endif()
    install(${kind} ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
  endforeach()
endfunction()

# opapi_ship(<FILES or PROGRAMS> <folder> <file below cmake/>...)
function(opapi_ship kind folder)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/${file} ${PROJECT_BINARY_DIR}/${folder}/${name} COPYONLY)
    install(${kind} ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
  endforeach()
endfunction()

set(package lib/cmake/tikicpulib)
opapi_ship(FILES ${package} kernel_launch/ascendc.cmake kernel_launch/tikicpulib-config.cmake kernel_launch/Toolkit.cmake)
opapi_ship(PROGRAMS bin kernel_launch/ccec kernel_launch/msprof)
opapi_ship(FILES share/opapi/msopgen msopgen/build.cmake msopgen/CMakeLists.txt)
opapi_ship(PROGRAMS toolkit/tools/opbuild msopgen/op_build)

execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/src/tools
  ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/codegen/chips.py ${PROJECT_BINARY_DIR}/${package}/Chips.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS codegen/chips.py src/tools/opapi_cc/options.py)
install(FILES ${PROJECT_BINARY_DIR}/${package}/Chips.cmake DESTINATION ${package})

opapi_forward(FILES [[. "$(dirname -- "$(readlink -f -- "${BASH_SOURCE:-$0}")")/@way@"]] set_env.sh
  bin/setenv.bash ${machine}/bin/setenv.bash)

set(include_it [[include("${CMAKE_CURRENT_LIST_DIR}/@way@")]])
opapi_forward(FILES ${include_it} ${package}/tikicpulib-config.cmake tools/tikicpulib/lib/cmake/tikicpulib-config.cmake)
foreach(part IN ITEMS compiler tools ${machine})
  opapi_forward(FILES ${include_it} ${package}/ascendc.cmake ${part}/tikcpp/ascendc_kernel_cmake/ascendc.cmake)
endforeach()

foreach(folder IN ITEMS compiler/ccec_compiler tools/ccec_compiler tools/bisheng_compiler ${machine}/ccec_compiler)
  foreach(program IN ITEMS ccec bisheng)
    opapi_forward(PROGRAMS [[#!/bin/sh
exec "$(dirname -- "$(readlink -f -- "$0")")/@way@" "$@"]] bin/${program} ${folder}/bin/${program})
  endforeach()
endforeach()

# Linker scripts. They end in .a because the loader would choke on a .so that is none, and these folders get into
# LD_LIBRARY_PATH.
opapi_link_names(ascendcl acl_rt_impl runtime_camodel npu_drv error_manager mmpa)
foreach(library IN ITEMS ascendcl nnopbase opapi hccl)
  get_property(names GLOBAL PROPERTY opapi_names_of_${library})
  foreach(folder IN ITEMS ${machine}/lib64 ${machine}/devlib runtime/lib64 runtime/lib64/stub acllib/lib64
      acllib/lib64/stub)
    set(paths ${library} ${names})
    list(TRANSFORM paths REPLACE ".+" "${folder}/lib\\0.a")
    opapi_forward(FILES "INPUT(@way@)" lib64/lib${library}.so.${PROJECT_VERSION_MAJOR} ${paths})
  endforeach()
endforeach()

# The headers are many, so they get their other names only as they are installed.
install(CODE "set(machine ${machine})")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/header_folders.cmake)
