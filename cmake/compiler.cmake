# The opapi command, opapi-cc and find_package(ASC).
# The build tree gets the same layout as an installed one, so both serve as a prefix.

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib/cmake)
foreach(program IN ITEMS opapi opapi-cc)
  configure_file(${PROJECT_SOURCE_DIR}/src/tools/${program} ${PROJECT_BINARY_DIR}/bin/${program} COPYONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/${program} DESTINATION bin)
endforeach()
foreach(package IN ITEMS opapi_command opapi_cc)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/tools/${package} ${PROJECT_BINARY_DIR}/lib/${package} SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/tools/${package} DESTINATION lib FILES_MATCHING PATTERN *.py
    PATTERN __pycache__ EXCLUDE)
endforeach()
file(CREATE_LINK opapi-cc ${PROJECT_BINARY_DIR}/bin/bisheng SYMBOLIC)  # The name that build scripts call.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/cmake/asc ${PROJECT_BINARY_DIR}/lib/cmake/ASC SYMBOLIC)

install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/bisheng DESTINATION bin)
install(FILES ${PROJECT_SOURCE_DIR}/src/tools/opapi-gdb.py DESTINATION share/opapi)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/cmake/asc/ DESTINATION lib/cmake/ASC)
