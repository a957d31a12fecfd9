tf_add_test(policy_test policy_test.c LIBRARIES tf_service)
tf_add_test(transition_test transition_test.c LIBRARIES tf_service)
