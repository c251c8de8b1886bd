# The installed tree, as its users meet it. The prefix has a space in its name, and is moved after it is installed.

set(environment "CC=${CMAKE_C_COMPILER}" "CMAKE=${CMAKE_COMMAND}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}" "CFLAGS=")
if(OPAPI_SANITIZE)
  string(APPEND environment "-fsanitize=${OPAPI_SANITIZE}")
endif()

foreach(step IN ITEMS setup link_names pkg_config cmake_package set_env headers exports lookup)
  add_test(NAME install_${step} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${step} ${PROJECT_BINARY_DIR})
  set(role FIXTURES_REQUIRED)
  if(step STREQUAL setup)
    set(role FIXTURES_SETUP)
  endif()
  set_tests_properties(install_${step} PROPERTIES ${role} installed_tree ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
