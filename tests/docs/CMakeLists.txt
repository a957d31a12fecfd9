tf_add_test(docs_examples examples_test.c)
