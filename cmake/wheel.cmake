# What the installed tree needs in order to be a wheel, which has no symbolic links and may rely on no package.

# The system's libraries that ours use come along, in a folder that only ours look in.
set(libraries ascendcl nnopbase opapi hccl)
set_property(TARGET ${libraries} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/bundled")
# Unlike RUNPATH, RPATH also serves the libraries that those need in turn.
set_property(TARGET ${libraries} APPEND PROPERTY LINK_OPTIONS -Wl,--disable-new-dtags)
install(RUNTIME_DEPENDENCY_SET opapi-dependencies DESTINATION lib64/bundled
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.]so")

install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python3_EXECUTABLE}]] -I
  [[${PROJECT_SOURCE_DIR}/codegen/link_names.py]] \"\${CMAKE_INSTALL_PREFIX}/lib64\"
  [[${CMAKE_READELF}]] [[${CMAKE_C_COMPILER}]])")
