# jobdock_add_plugin(NAME SOURCE...) builds NAME.so, with all of its own symbols hidden but the entry point.
function(jobdock_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE jobdock::sdk m)
  # A library that was forgotten then shows here, and not when a host loads the plugin. Clang leaves a
  # sanitizer's own symbols to the program.
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  get_directory_property(options LINK_OPTIONS)
  if(NOT "${options} ${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${config}}" MATCHES -fsanitize)
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON)
endfunction()
