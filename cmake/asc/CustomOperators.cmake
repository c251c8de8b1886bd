# opapi_add_custom_operators(<target> FOLDERS <folder>... [SOC <chip>] [INCLUDE_DIRECTORIES <folder>...])
#
# Builds lib<target>.so from operator folders (op_host/, op_kernel/, op_api/), and gives its users the aclnn headers.

include_guard()
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/AutoSync.cmake")

function(opapi_add_custom_operators target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SOC "FOLDERS;INCLUDE_DIRECTORIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FOLDERS)
    message(FATAL_ERROR "opapi_add_custom_operators takes a target, FOLDERS, SOC and INCLUDE_DIRECTORIES")
  endif()
  if(NOT arg_SOC)
    set(arg_SOC ascend910b)
  endif()
  # Tiling for other chips lies in folders that are named after their architecture.
  set(other_chips "arch35")
  if(arg_SOC MATCHES "950|910_95")
    set(other_chips "arch2[0-9]|arch32")
  endif()

  set(out "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  file(MAKE_DIRECTORY "${out}/neighbours/_")
  set(includes "${out}/neighbours/_")
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    get_filename_component(folder "${folder}" ABSOLUTE)
    list(APPEND includes "${folder}")
  endforeach()
  foreach(name IN ITEMS host_sources api_sources api_folders kernel_folders generator_flags)
    set(${name} "")
  endforeach()
  foreach(folder IN LISTS arg_FOLDERS)
    get_filename_component(folder "${folder}" ABSOLUTE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/op_host/*.cpp" "${folder}/op_api/*.cpp")
    if(NOT sources)
      message(FATAL_ERROR "${folder} has no .cpp file in op_host/ or op_api/")
    endif()
    list(FILTER sources EXCLUDE REGEX "/(${other_chips})/")
    foreach(source IN LISTS sources)
      if(source MATCHES "^(.*op_api)/")
        list(APPEND api_sources "${folder}/${source}")
        list(APPEND api_folders "${folder}/${CMAKE_MATCH_1}")
      else()
        list(APPEND host_sources "${folder}/${source}")
      endif()
    endforeach()
    if(IS_DIRECTORY "${folder}/op_kernel")
      list(APPEND kernel_folders "${folder}/op_kernel")
    endif()
    _opapi_add_auto_sync_flags(generator_flags "${folder}" ${arg_SOC})
    # The toolkit installs kernels side by side, so one includes another's header as "../other/header.h".
    file(GLOB neighbours "${folder}/../*/op_kernel")
    foreach(neighbour IN LISTS neighbours)
      string(REGEX MATCH "([^/]+)/op_kernel$" match "${neighbour}")
      file(CREATE_LINK "${neighbour}" "${out}/neighbours/${CMAKE_MATCH_1}" SYMBOLIC)
    endforeach()
    list(APPEND includes "${folder}/op_host" "${folder}/op_kernel")
  endforeach()

  _opapi_operator_library(${target} SOC ${arg_SOC} HOST ${host_sources} API ${api_sources} INCLUDES ${includes}
    KERNEL_FOLDERS ${kernel_folders} GENERATOR_FLAGS ${generator_flags})
  target_include_directories(${target} PUBLIC ${api_folders})
endfunction()

# The host sources are linked twice: first into a program that writes the headers and the kernels' sources. Host code
# also gets the compile settings and libraries of the targets in LIKE.
function(_opapi_operator_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SOC "HOST;API;INCLUDES;KERNEL_FOLDERS;KERNEL_FLAGS;GENERATOR_FLAGS;LIKE")
  set(out "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  file(MAKE_DIRECTORY "${out}/include")

  # A build tree keeps its generated headers apart.
  set(toolkit "")
  foreach(root IN ITEMS "${OPAPI_PREFIX}/include" "${OPAPI_PREFIX}/generated/include")
    foreach(below IN ITEMS "" /aclnn /aclnnop /op_common /op_common/op_host)
      if(IS_DIRECTORY "${root}${below}")
        list(APPEND toolkit "${root}${below}")
      endif()
    endforeach()
  endforeach()
  set(libraries opapi nnopbase ascendcl)
  list(TRANSFORM libraries REPLACE ".+" "${OPAPI_PREFIX}/lib64/lib\\0.so")

  file(CONFIGURE OUTPUT "${out}/main.cpp" CONTENT "#include <opapi/custom_registry.h>
int main(int argc, char** argv) { return opapi::custom::generate(opapi::custom::registry(), argc, argv); }\n")
  add_executable(${target}_generator "${out}/main.cpp")
  add_library(${target}_api OBJECT "${out}/operators.cpp" ${arg_API})
  add_library(${target} SHARED $<TARGET_OBJECTS:${target}_api> "${out}/kernels.o")
  add_dependencies(${target} ${target}_api)  # So that only one of them builds the kernels.
  set(parts ${target}_generator ${target}_api ${target})
  if(arg_HOST)
    add_library(${target}_host OBJECT ${arg_HOST})
    target_sources(${target}_generator PRIVATE $<TARGET_OBJECTS:${target}_host>)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_host>)
    list(APPEND parts ${target}_host)
  endif()
  set_target_properties(${parts} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  foreach(part IN LISTS parts)
    target_compile_features(${part} PRIVATE cxx_std_17)
    target_include_directories(${part} PRIVATE ${arg_INCLUDES} "${out}/include")
    target_include_directories(${part} SYSTEM PUBLIC ${toolkit})
    target_link_libraries(${part} PUBLIC ${libraries})
    foreach(model IN LISTS arg_LIKE)
      foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_DIRECTORIES LINK_LIBRARIES)
        get_property(values TARGET ${model} PROPERTY ${property})
        set_property(TARGET ${part} APPEND PROPERTY ${property} ${values})
      endforeach()
    endforeach()
  endforeach()
  target_include_directories(${target} PUBLIC "${out}/include")
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic)
  include("${OPAPI_PREFIX}/lib/cmake/tikicpulib/Chips.cmake")
  string(REPLACE 910_95 950 family ${arg_SOC})
  target_compile_options(${target}_api PRIVATE ${opapi_built_for_${family}})

  list(TRANSFORM arg_INCLUDES PREPEND -I OUTPUT_VARIABLE include_flags)
  separate_arguments(kernel_flags UNIX_COMMAND "${CMAKE_ASC_FLAGS}")
  add_custom_command(OUTPUT "${out}/operators.cpp" "${out}/kernels.o"
    COMMAND ${target}_generator ${arg_SOC} "${out}" ${arg_KERNEL_FOLDERS} ${include_flags} ${arg_GENERATOR_FLAGS}
    COMMAND "${OPAPI_PREFIX}/bin/opapi-cc" $<$<CONFIG:Debug>:-g> ${kernel_flags} ${arg_KERNEL_FLAGS} ${include_flags}
      -r -Wl,--allow-multiple-definition "@${out}/kernels.txt" -o "${out}/kernels.o"
    DEPENDS ${target}_generator
    DEPFILE "${out}/operators.d"
    COMMENT "Building the kernels of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
