cmake_minimum_required(VERSION 3.22)
find_package(ASC REQUIRED)
project(kernels LANGUAGES ASC CXX)

add_executable(add add.asc)

opapi_add_custom_operators(cust_opapi FOLDERS scaled_add)
