/* What a power cut would leave of the home. Any thread may call. */
#ifndef TF_TEST_DURABLE_H
#define TF_TEST_DURABLE_H

/* Takes a path as SQLite or /proc gives it. Neither acts unless the panel asks for the copy. */
void durable_save(const char *path);
void durable_remove(const char *path);

#endif
