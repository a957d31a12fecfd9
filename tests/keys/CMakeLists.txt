tf_add_test(key_model_test key_model_test.c)
tf_add_test(keys_test keys_test.c)
