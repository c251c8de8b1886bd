add_test(NAME ascendc_api_table COMMAND ${Python3_EXECUTABLE} -B -m codegen.api_table --check
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_test(NAME compiler_text COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/text_test.py)
set_tests_properties(compiler_text PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/src/tools)

# These build programs without the sanitizers, which cannot load libraries that have them.
if(OPAPI_SANITIZE)
  return()
endif()

add_test(NAME compiler_command COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/command_test.py)
add_test(NAME compiler_rules COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/rules_test.py)
add_test(NAME compiler_templates COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/template_test.py)
set_tests_properties(compiler_command compiler_rules compiler_templates PROPERTIES
  ENVIRONMENT OPAPI_CC=${PROJECT_BINARY_DIR}/bin/opapi-cc)

set(project ${CMAKE_CURRENT_BINARY_DIR}/project)
FetchContent_GetProperties(googletest)
if(googletest_POPULATED)
  set(same_googletest -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DFETCHCONTENT_SOURCE_DIR_GOOGLETEST=${googletest_SOURCE_DIR})
else()
  set(same_googletest -DGTest_DIR=${GTest_DIR})
endif()
add_test(NAME compiler COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/project ${project}
  --build-generator ${CMAKE_GENERATOR} --build-noclean --build-options -DCMAKE_PREFIX_PATH=${PROJECT_BINARY_DIR}
  ${same_googletest} --test-command compiler_test --gtest_brief=1)
add_test(NAME compiler_queued COMMAND ${project}/compiler_test --gtest_brief=1)
set_tests_properties(compiler_queued PROPERTIES ENVIRONMENT OPAPI_QUEUE=1)
add_test(NAME compiler_tutorial COMMAND ${project}/examples/add)
set_tests_properties(compiler PROPERTIES FIXTURES_SETUP compiler_project TIMEOUT 900)
set_tests_properties(compiler_queued compiler_tutorial PROPERTIES FIXTURES_REQUIRED compiler_project)
