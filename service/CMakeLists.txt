# What tf-server and tf-runner share. It needs neither nng nor SQLite.
file(GLOB shared_sources CONFIGURE_DEPENDS base/*.c handoff/*.c)
add_library(tf_handoff STATIC ${shared_sources})
target_include_directories(tf_handoff PUBLIC .)
target_link_libraries(tf_handoff PUBLIC tf_proto)
