tf_add_test(stats_test stats_test.c)
tf_add_test(top_test top_test.c)
tf_add_test(timeline_test timeline_test.c)
tf_add_test(log_test log_test.c)
