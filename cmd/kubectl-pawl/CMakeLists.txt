add_executable(kubectl-pawl main.c)
target_link_libraries(kubectl-pawl PRIVATE pawl_cli)

# kubectl completes a plugin's arguments by running a program of this name.
file(CREATE_LINK kubectl-pawl ${PROJECT_BINARY_DIR}/kubectl_complete-pawl SYMBOLIC)
install(TARGETS kubectl-pawl)
install(FILES ${PROJECT_BINARY_DIR}/kubectl_complete-pawl TYPE BIN)
