# Static, so that the commands with no screen do not pay for loading ncurses.
find_library(NCURSESW NAMES libncursesw.a ncursesw REQUIRED)
find_library(TINFO NAMES libtinfo.a tinfo REQUIRED)
target_link_libraries(tf_cli PUBLIC ${NCURSESW} ${TINFO})

# The timeline's page is compiled in, as the bytes of an array.
foreach(part timeline.html timeline.js)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
    file(READ ${part} bytes HEX)
    string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
    file(CONFIGURE OUTPUT ${part}.inc CONTENT "${bytes}\n")
endforeach()
target_include_directories(tf_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
