cmake_minimum_required(VERSION 3.18)
project(ptwt_fast LANGUAGES CXX)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB planner_sources CONFIGURE_DEPENDS cuda/planner/*.cpp)
pybind11_add_module(_native NO_EXTRAS bindings.cpp cuda/driver.cpp ${planner_sources})
target_compile_features(_native PRIVATE cxx_std_20)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(_native PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS _native DESTINATION ptwt_fast)

# NVRTC compiles the kernels on the user's machine. Their sources lie beside the module, because
# the two share the layout of the kernels' parameters.
install(DIRECTORY common DESTINATION ptwt_fast/_include)
install(DIRECTORY cuda/kernels DESTINATION ptwt_fast/_include/cuda)
