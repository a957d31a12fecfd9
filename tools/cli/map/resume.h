/* The keys of --resume: resume/NAME/<digest>/<occurrence>. The digest covers what decides a task's
 * result and not its position. Equal records are told apart by counting them, on disk. */
#ifndef MAP_RESUME_H
#define MAP_RESUME_H

#include "map/template.h"

#include <taskforge.h>

typedef struct map_resume map_resume;

/* `common` and `words` still hold their placeholders. Borrows `name`. */
map_resume *map_resume_open(const char *name, const tf_task_spec *common, map_values words);
void map_resume_close(map_resume *resume); /* takes NULL too */

/* In `arena`; NULL if the count cannot be stored. */
const char *map_resume_key(map_resume *resume, const map_group *group, map_arena *arena,
                           map_problem *problem);

#endif
