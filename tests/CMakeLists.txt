find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# scripts/bench builds these, and scripts/lint checks that they compile.
add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(simulation)

# Tests spend their time waiting for the product, so they are built for a short compile.
add_compile_options(-O0 -g0)
add_subdirectory(plugins)
add_subdirectory(chaos)
add_subdirectory(upgrade)
add_subdirectory(browser)

add_test(NAME Docs.EveryLinkAndAnchorLeadsSomewhere COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/docs/links_test.py")

# In seconds. The tests of load take several times as long under a sanitizer.
if(JOBDOCK_SANITIZE)
  set(test_timeout 900)
else()
  set(test_timeout 300)
endif()

# Builds FOLDER/*_test.cpp into FOLDER-tests, which links the remaining arguments. Each test starts
# its own servers on its own ports, so CTest may run any number of them at once.
function(jobdock_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*_test.cpp")
  if(sources)
    add_executable(${folder}-tests ${sources})
    jobdock_compile_in_groups(${folder}-tests)
    target_link_libraries(${folder}-tests PRIVATE jobdock_test_support GTest::gmock_main ${ARGN})
    gtest_discover_tests(${folder}-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES LABELS ${folder} TIMEOUT ${test_timeout})
  endif()
endfunction()

jobdock_add_tests(unit jobdock_host jobdock::client rapidcheck rapidcheck_gtest)
jobdock_add_tests(simulation dispatch_simulation rapidcheck rapidcheck_gtest jobdock_host)
jobdock_add_tests(chaos chaos_site)
jobdock_add_tests(upgrade stored_state)
jobdock_add_tests(sdk jobdock::sql jobdock::http)
jobdock_add_tests(system jobdock::client)

if(TARGET system-tests AND TARGET jobdock)
  add_dependencies(system-tests jobdock jobdock-worker test-plugins)
endif()
add_dependencies(sdk-tests packaged test-plugins)
# A program that links the client library needs the sanitizers that it was built with.
target_compile_definitions(sdk-tests PRIVATE SANITIZERS="${JOBDOCK_SANITIZE}")
