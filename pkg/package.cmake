# pawl_package([PURE] [IMPORTS package...] [LIBRARIES target...])
#
# Makes the library pawl_NAME from the current directory. Its sources see the headers of IMPORTS,
# and of what those import, and no others, so an import that points up does not compile. A PURE
# package may not call into the network, the clock or the file system, which is checked on its
# archive.
function(pawl_package)
    cmake_parse_arguments(ARG "PURE" "" "IMPORTS;LIBRARIES" ${ARGN})
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    if(NOT sources)
        set(sources ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
        file(TOUCH ${sources})
    endif()
    add_library(pawl_${name} STATIC ${sources})

    set(view ${CMAKE_CURRENT_BINARY_DIR}/include)
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
    target_include_directories(pawl_${name} PUBLIC ${view})

    list(TRANSFORM ARG_IMPORTS PREPEND pawl_)
    target_link_libraries(pawl_${name} PUBLIC ${ARG_IMPORTS} PRIVATE ${ARG_LIBRARIES})
    if(ARG_PURE)
        add_custom_command(TARGET pawl_${name} POST_BUILD
            COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DARCHIVE=$<TARGET_FILE:pawl_${name}>
                -P ${PROJECT_SOURCE_DIR}/pkg/purity.cmake)
    endif()
endfunction()
