# The installed tree is laid out like the CANN toolkit.

install(TARGETS ascendcl EXPORT opapi-targets LIBRARY DESTINATION lib64)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
