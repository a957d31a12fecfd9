tf_add_test(adoption_test adoption_test.c)
tf_add_test(reconnect_test reconnect_test.c)
tf_add_test(damage_test damage_test.c LIBRARIES tf_handoff PkgConfig::SQLITE)
tf_add_test(old_home_test old_home_test.c LIBRARIES PkgConfig::SQLITE)
