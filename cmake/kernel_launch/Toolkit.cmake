# opapi_toolkit: the headers and the runtime, and the folder in which a project's own -l options find the libraries.

if(NOT TARGET opapi_toolkit)
  get_filename_component(_opapi_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(opapi_toolkit INTERFACE IMPORTED GLOBAL)
  target_include_directories(opapi_toolkit INTERFACE "${_opapi_prefix}/include")
  if(IS_DIRECTORY "${_opapi_prefix}/generated/include")  # A build tree keeps its generated headers apart.
    target_include_directories(opapi_toolkit INTERFACE "${_opapi_prefix}/generated/include")
  endif()
  target_link_directories(opapi_toolkit INTERFACE "${_opapi_prefix}/lib64")
  target_link_libraries(opapi_toolkit INTERFACE ascendcl)
endif()
