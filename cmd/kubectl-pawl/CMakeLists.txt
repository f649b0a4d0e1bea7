add_executable(kubectl-pawl main.c)
target_link_libraries(kubectl-pawl PRIVATE pawl_cli)

# kubectl completes a plugin's arguments by running a program of this name.
file(CREATE_LINK kubectl-pawl ${PROJECT_BINARY_DIR}/kubectl_complete-pawl SYMBOLIC)
install(TARGETS kubectl-pawl)
install(FILES ${PROJECT_BINARY_DIR}/kubectl_complete-pawl TYPE BIN)

# The plugin prints its own completion scripts, so a build for another processor has none.
function(install_completion shell directory name)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/completion.${shell})
    add_custom_command(TARGET kubectl-pawl POST_BUILD BYPRODUCTS ${script}
        COMMAND kubectl-pawl completion ${shell} > ${script})
    install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${directory} RENAME ${name})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
    install_completion(bash bash-completion/completions kubectl-pawl)
    install_completion(zsh zsh/vendor-completions _kubectl-pawl)
    install_completion(fish fish/vendor_completions.d kubectl-pawl.fish)
endif()
