file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tf-runner ${sources})
target_link_libraries(tf-runner PRIVATE tf_handoff tf_proto)
target_include_directories(tf-runner SYSTEM PRIVATE ${JANSSON_INCLUDE_DIRS})
tf_link_archives(tf-runner jansson protobuf-c)
# Symbols are bound at start-up, so that no child has to do it between vfork and exec.
target_link_options(tf-runner PRIVATE LINKER:-z,now)
