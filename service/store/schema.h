/* The tables, and the way from each older format to the present one. */
#ifndef TF_SCHEMA_H
#define TF_SCHEMA_H

#include "store/store.h"

/* Fails the store unless it is empty, or one of ours that this version can read. Writes nothing. */
void tf_schema_check(tf_store *store);

void tf_schema_upgrade(tf_store *store);

#endif
