cmake_minimum_required(VERSION 3.22)
project(client LANGUAGES C)

find_package(opapi 0.1 REQUIRED)
add_executable(add add.c)
target_link_libraries(add PRIVATE opapi::opapi)
