# Refuses a compiler that cannot build the extension, before it buries the cause in errors.

function(refuse_compiler reason)
  if(WIN32)
    set(remedy "Install MinGW-w64 with GCC 11 or newer, put it on PATH, and set CXX=g++ and CMAKE_GENERATOR=Ninja")
  elseif(APPLE)
    set(remedy "Update the Command Line Tools to those of Xcode 15 or newer, and set CXX=clang++")
  else()
    set(remedy "Install GCC 11 or clang 14 or newer, with a standard library as new, and name it in CXX, as in `CXX=g++-11 pip install .`")
  endif()
  # CMake does not wrap a line that starts with a space.
  message(FATAL_ERROR " ptwt_fast cannot be built with ${CMAKE_CXX_COMPILER_ID}"
    " ${CMAKE_CXX_COMPILER_VERSION} (${CMAKE_CXX_COMPILER}), which ${reason}. ${remedy}.")
endfunction()

set(oldest_GNU 11)
set(oldest_Clang 14)
set(oldest_AppleClang 15)
set(oldest ${oldest_${CMAKE_CXX_COMPILER_ID}})
if(MSVC)
  refuse_compiler("lacks GCC's options or its vector extensions")
elseif(oldest AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  refuse_compiler("is older than version ${oldest}")
endif()

# A new clang may sit on an old standard library, and other compilers have other version numbers.
try_compile(has_features ${CMAKE_CURRENT_BINARY_DIR}/check_compiler
  ${CMAKE_CURRENT_LIST_DIR}/check_compiler.cxx OUTPUT_VARIABLE output)
if(NOT has_features)
  set(log ${CMAKE_CURRENT_BINARY_DIR}/check_compiler.log)
  file(WRITE ${log} "${output}")
  refuse_compiler("lacks C++20's library, vector extensions or 128-bit integers (see ${log})")
endif()
