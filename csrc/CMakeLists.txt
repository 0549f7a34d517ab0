cmake_minimum_required(VERSION 3.18)
project(ptwt_fast LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
# We have no modules, and the search for them needs a tool that clang often comes without.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(check_compiler.cmake)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE loops CONFIGURE_DEPENDS loops.cpp)
list(REMOVE_ITEM sources ${loops})
pybind11_add_module(_native NO_EXTRAS ${sources})
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})
# On Arm, a compiler would fuse products with sums anywhere, and Haar's details would not be 0.
target_compile_options(_native PRIVATE -ffp-contract=off)
# The compiler vectorises these files' loops only if it may compute both sides of a choice.
set_source_files_properties(actions/cpu/kernels.cpp shrink/noise/kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno")
if(MINGW)
  # Python does not look on PATH for the compiler's own libraries.
  target_link_options(_native PRIVATE -static)
endif()

# A planner of CUDA kernels runs once for each shape, and -O3 would double its time to compile.
set(cuda_planners ${sources})
list(FILTER cuda_planners INCLUDE REGEX "/csrc/.*cuda/([^/]+/)?plan[^/]*$")
set_source_files_properties(${cuda_planners} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# A family is a folder with a bind.cpp, which defines ptwt::bind_<folder>(py::module_&).
file(GLOB binders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */bind.cpp)
foreach(binder ${binders})
  get_filename_component(family ${binder} DIRECTORY)
  string(APPEND calls "void bind_${family}(py::module_&); bind_${family}(module);\n")
endforeach()
file(CONFIGURE OUTPUT bind_families.inc CONTENT "${calls}")
target_include_directories(_native PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# pybind11's headers take long to compile, so all files that use them are compiled as one.
set_target_properties(_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(bindings.cpp ${binders} PROPERTIES UNITY_GROUP bindings)

# The CPU's inner loops, once for each instruction set. The rest runs on any CPU.
function(add_loops table vector_bytes)
  add_library(${table} OBJECT ${loops})
  target_compile_definitions(${table} PRIVATE
    PTWT_INSTRUCTION_SET=${table} PTWT_VECTOR_BYTES=${vector_bytes})
  target_compile_options(${table} PRIVATE -ffp-contract=fast -fno-trapping-math -fno-math-errno
    ${ARGN})
  target_link_libraries(_native PRIVATE ${table})
endfunction()
add_loops(kBaseline 16)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" is_x86_64)
if(is_x86_64)
  # On Windows, GCC aligns the stack to only 16 bytes, and yet moves wider vectors as if aligned.
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(unaligned -Wa,-muse-unaligned-vector-move)
  endif()
  add_loops(kAvx2 32 -mavx2 -mfma ${unaligned})
  add_loops(kAvx512 64 -mavx512f -mfma ${unaligned})
endif()

install(TARGETS _native DESTINATION ptwt_fast)

# NVRTC compiles the kernels on the user's machine. Their sources lie beside the module, because
# the two share the layout of the kernels' parameters.
install(DIRECTORY ./ DESTINATION ptwt_fast/_include FILES_MATCHING PATTERN "*.h" PATTERN "*.cuh")
