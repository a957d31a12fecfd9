foreach(part credentials access commands link listener protocol)
    tf_add_test(remote_${part}_test ${part}_test.c remote.c LIBRARIES tf_tls)
endforeach()
