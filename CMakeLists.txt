cmake_minimum_required(VERSION 3.25)
project(jobdock VERSION 0.1.0 DESCRIPTION "A job runner whose jobs are shared libraries" LANGUAGES C CXX)

option(JOBDOCK_BUILD_TESTS "Build the tests, which need GoogleTest and RapidCheck" ON)
option(JOBDOCK_WERROR "Treat compiler warnings as errors" OFF)
option(JOBDOCK_UNITY "Compile a target's sources in groups, which takes half the time" ON)
set(JOBDOCK_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

add_subdirectory(sdk)

# A project that pulls this one in wants the SDK, not the host.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers $<$<BOOL:${JOBDOCK_WERROR}>:-Werror>)
if(JOBDOCK_SANITIZE)
  add_compile_options(-fsanitize=${JOBDOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JOBDOCK_SANITIZE})
endif()

# Most of a file's time goes into the headers that its neighbours include too. The private names of a target's
# files must therefore differ. A file that is later given another UNITY_GROUP is compiled with that one.
function(jobdock_compile_in_groups target)
  get_target_property(sources ${target} SOURCES)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP all)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${JOBDOCK_UNITY} UNITY_BUILD_MODE GROUP)
  # A group includes its files by their full paths, and GCC takes them for headers.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
                                           $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Debian's Poco package refers to this target without defining it.
find_library(MARIADB_LIBRARY mariadb REQUIRED)
add_library(MySQL::client UNKNOWN IMPORTED)
set_target_properties(MySQL::client PROPERTIES IMPORTED_LOCATION "${MARIADB_LIBRARY}")
find_package(Poco REQUIRED COMPONENTS Net NetSSL Util Redis Data DataMySQL DataSQLite)
find_package(Threads REQUIRED)

add_subdirectory(runner)
add_subdirectory(plugins)
add_subdirectory(tests/support)
add_subdirectory(tests/demo)
include(sdk/cmake/package.cmake)
add_subdirectory(packaging)
if(JOBDOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
