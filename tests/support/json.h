/* Reading --json output. Invalid JSON, a missing field or one of another type fails the test. */
#ifndef TF_TEST_JSON_H
#define TF_TEST_JSON_H

#include "fixture.h"

#include <jansson.h>

json_t *parse_json(const char *source);
/* An array with an element for each line. */
json_t *parse_json_lines(const char *source);

json_t *field(const json_t *object, const char *name);
const char *field_text(const json_t *object, const char *name);
int64_t field_int(const json_t *object, const char *name);
bool field_is_null(const json_t *object, const char *name);

#endif
