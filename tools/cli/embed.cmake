# tf_embed(TARGET FILE...) writes each file's bytes to NAME.inc, as the elements of a C array, and
# lets the target include it.
function(tf_embed target)
    foreach(file ${ARGN})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
        file(READ ${file} hex HEX)
        string(REGEX REPLACE ".." "0x\\0," bytes ${hex})
        cmake_path(GET file FILENAME name)
        file(CONFIGURE OUTPUT ${name}.inc CONTENT "${bytes}\n")
    endforeach()
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
