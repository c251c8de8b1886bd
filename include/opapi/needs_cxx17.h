// An msopgen project's own CMake files compile its host code as C++11. Only a missing header stops the compiler at
// once, so the message is the name of one.
#pragma once

// clang-format off
#include <opapi needs C++17 here. Build an msopgen project from its folder with: cmake -P "$ASCEND_HOME_PATH/share/opapi/msopgen/build.cmake">
