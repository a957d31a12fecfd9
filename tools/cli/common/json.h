/* JSON that stays valid whatever bytes it is given. Each value returned is a new reference. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <jansson.h>
#include <taskforge.h>

json_t *cli_json_text(const char *text);          /* null for NULL */
json_t *cli_json_words(const char *const *words); /* null for NULL */
json_t *cli_json_time(int64_t us);                /* null for 0 */
json_t *cli_json_task(const tf_task *task);

/* Prints the value as one line of standard output, and releases it. False if the output failed. */
bool cli_json_print(json_t *value);

#endif
