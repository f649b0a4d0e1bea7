# All but main(), so that unit tests can link it.
add_library(pawl_operator STATIC crash_note.c flags.c)
target_include_directories(pawl_operator PUBLIC .)
target_link_libraries(pawl_operator PUBLIC pawl_runtime pawl_pod)

add_executable(pawl-operator main.c)
target_link_libraries(pawl-operator PRIVATE pawl_operator pawl_controllers pawl_zone)
install(TARGETS pawl-operator)
