# Installs the licence of each library whose code ends up inside TaskForge's own files. Each text
# comes from the copy that was compiled. A shared library brings its own.
set(notices_folder ${CMAKE_INSTALL_DOCDIR}/notices)

# The licence is the first comment in `header` that holds a copyright line.
function(tf_install_header_notice name header)
    find_file(TF_${name}_HEADER ${header} REQUIRED)
    file(READ ${TF_${name}_HEADER} opening LIMIT 4096)
    string(REGEX MATCH "Copyright([^*]|\\*[^/])+" notice "${opening}")
    if(NOT notice MATCHES "Redistribution")
        message(FATAL_ERROR "${TF_${name}_HEADER} does not open with its licence")
    endif()
    string(REGEX REPLACE "\n \\* ?" "\n" notice "${notice}")
    file(WRITE ${PROJECT_BINARY_DIR}/notices/${name}.txt "${notice}")
    install(FILES ${PROJECT_BINARY_DIR}/notices/${name}.txt DESTINATION ${notices_folder})
endfunction()

tf_install_header_notice(uthash uthash.h)
tf_install_header_notice(utlist utlist.h)
tf_install_header_notice(xxhash xxhash.h)
tf_install_header_notice(libbsd-tree bsd/sys/tree.h)
if(NOT nng_FOUND)
    install(FILES ${nng_SOURCE_DIR}/LICENSE.txt RENAME nng.txt DESTINATION ${notices_folder})
endif()
