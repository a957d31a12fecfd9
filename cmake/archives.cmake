# For programs whose start-up time counts: loading a shared library costs as much as a request. These
# archives come before the shared copies on the link line, which the linker then drops.
function(tf_link_archives program)
    target_link_options(${program} PRIVATE LINKER:--as-needed)
    foreach(name ${ARGN})
        find_library(TF_ARCHIVE_${name} NAMES lib${name}.a ${name} REQUIRED)
        target_link_libraries(${program} PRIVATE ${TF_ARCHIVE_${name}})
    endforeach()
endfunction()
