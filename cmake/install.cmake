# The installed tree is laid out like the CANN toolkit, and may be moved.

include(CMakePackageConfigHelpers)

install(TARGETS ascendcl nnopbase opapi hccl EXPORT opapi-targets RUNTIME_DEPENDENCY_SET opapi-dependencies
  LIBRARY DESTINATION lib64)
install(TARGETS npu-smi RUNTIME DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
install(DIRECTORY ${OPAPI_GENERATED_DIR}/include/ DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/docs/reference/operators.md DESTINATION share/doc/opapi)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/set_env.sh DESTINATION .)
configure_file(${CMAKE_CURRENT_LIST_DIR}/set_env.sh set_env.sh COPYONLY)

# Build scripts and torch_npu expect these folders, and read the version that aclsysGetVersionStr gives.
foreach(file IN ITEMS opp/version.info runtime/version.info compiler/version.info ascend_toolkit_install.info)
  get_filename_component(folder ./${file} DIRECTORY)
  file(CONFIGURE OUTPUT ${file} CONTENT "Version=9.1.0\nversion=9.1.0\n")
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${folder})
endforeach()

# opapi_link_names(<library> <name>...): CANN's other names for a library. As symbolic links they lead the linker and
# dlopen to the one copy of its state.
function(opapi_link_names library)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib64)
  foreach(name IN LISTS ARGN)
    set(link ${PROJECT_BINARY_DIR}/lib64/lib${name}.so)
    file(CREATE_LINK lib${library}.so ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION lib64)
  endforeach()
  set_property(GLOBAL APPEND PROPERTY opapi_names_of_${library} ${ARGN})
endfunction()

opapi_link_names(ascendcl acl_rt runtime ascendc_runtime platform tiling_api register graph_base
  rt2_registry exe_graph unified_dlog ascendalog c_sec ge_runner graph acl_tdt_channel msprofiler profapi ms_tools_ext
  ascend_dump ascend_hal)
opapi_link_names(opapi opapi_math opapi_nn opapi_cv opapi_transformer acl_op_compiler)

# These go below lib/, because Debian's CMake does not look in a prefix's lib64/.
install(EXPORT opapi-targets NAMESPACE opapi:: FILE opapiConfig.cmake DESTINATION lib/cmake/opapi)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/opapiConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/opapiConfigVersion.cmake DESTINATION lib/cmake/opapi)
configure_file(${CMAKE_CURRENT_LIST_DIR}/opapi.pc.in opapi.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/opapi.pc DESTINATION lib/pkgconfig)
