# The installed tree, as its users meet it. The prefix has a space in its name, and is moved after it is installed.

# The clients are C, and a toolchain outside the system's folders must be told where its own libstdc++ is.
list(JOIN CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES ":" cxx_libraries)
set(environment "CC=${CMAKE_C_COMPILER}" "CMAKE=${CMAKE_COMMAND}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
  "CFLAGS=-Wl,-rpath-link,${cxx_libraries}")
if(OPAPI_SANITIZE)
  string(APPEND environment " -fsanitize=${OPAPI_SANITIZE}")
endif()

foreach(step IN ITEMS setup link_names pkg_config cmake_package set_env command doctor headers private_headers exports
    unversioned_client lookup folder_names)
  add_test(NAME install_${step} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${step} ${PROJECT_BINARY_DIR})
  set(role FIXTURES_REQUIRED)
  if(step STREQUAL setup)
    set(role FIXTURES_SETUP)
  endif()
  set_tests_properties(install_${step} PROPERTIES ${role} installed_tree ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()

add_test(NAME build_packages COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/packages_test.sh)
add_test(NAME build_old_compiler COMMAND ${CMAKE_COMMAND} -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_COMPILER_ID=GNU
  -DCMAKE_CXX_COMPILER_VERSION=10.3.1 -P ${PROJECT_SOURCE_DIR}/cmake/tools.cmake)
set_tests_properties(build_old_compiler PROPERTIES PASS_REGULAR_EXPRESSION "needs GCC 11 or later, and g.. is GCC 10.3.1")
