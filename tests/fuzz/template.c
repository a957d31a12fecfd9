/* map's templates and input forms. An input is a letter for the form, a template, a NUL, and the
 * records. Under --shell, no value may become part of the line. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "map/shell_line.h"

static map_source *open_source(uint8_t form, map_input *input, map_problem *problem)
{
    if (form == 'j')
        return map_jsonl_open(input, problem);
    if (form != 'c' && form != 'C')
        return map_lines_open(input);
    input->ends = MAP_END_ANY;
    return map_csv_open(input, 0, form == 'c', problem);
}

static map_values blanked(map_values values, map_arena *arena)
{
    const char **zeros = map_arena_alloc(arena, (values.count + 1) * sizeof *zeros);
    for (size_t i = 0; i < values.count; i++)
        zeros[i] = "0";
    return (map_values){zeros, values.count};
}

static const char *line_for(const map_shell_line *line, const map_record *record, map_arena *arena)
{
    map_scratch scratch = {0};
    map_problem problem = {0};
    const map_group group = {.records = record, .count = 1, .full_count = 1, .number = 1};
    map_shell_expand(line, &group, &scratch, arena, &problem);
    const char *text = *(const char **)scratch.words.data;
    map_scratch_free(&scratch);
    return text;
}

static void expand(const char *text, const map_template *parsed, const map_record *record,
                   map_arena *arena)
{
    map_scratch scratch = {0};
    map_problem problem = {0};
    const map_group group = {.records = (map_record[]){*record, *record}, 2, 3, 1};
    const char *joined = map_expand_text(parsed, &group, &scratch, arena, &problem);
    assert(strchr(text, '{') || strcmp(joined, text) == 0);
    map_expand_words(parsed, &group, &scratch, arena, &problem);
    map_scratch_free(&scratch);

    map_shell_line line;
    const map_record blank = {record->line, blanked(record->whole, arena),
                              blanked(record->fields, arena), blanked(record->named, arena)};
    if (map_shell_prepare(parsed, arena, &line, &problem))
        assert(strcmp(line_for(&line, record, arena), line_for(&line, &blank, arena)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *nul = size > 1 ? memchr(data + 1, '\0', size - 1) : NULL;
    if (!nul)
        return 0;
    char *text = tf_format("%s", (const char *)data + 1);
    map_input input = {.fd = memfd_create("records", 0)};
    assert(pwrite(input.fd, nul + 1, size - (size_t)(nul + 1 - data), 0) >= 0);
    map_arena arena;
    map_arena_init(&arena);
    map_problem problem = {0};
    map_source *source = open_source(data[0], &input, &problem);
    map_template parsed;
    map_record record;
    if (source && map_template_parse(text, source, &arena, &parsed, &problem)) {
        for (int i = 0; i < 4 && source->next(source, &arena, &record, &problem); i++)
            expand(text, &parsed, &record, &arena);
    } else {
        assert(map_failed(&problem));
    }
    map_source_close(source);
    map_arena_free(&arena);
    map_input_free(&input);
    close(input.fd);
    free(text);
    return 0;
}

void fuzz_samples(fuzz_take *take)
{
    TAKE_LITERAL(take,
                 "lcp {} {//}/{/.}-{#}.{.} {{}} ${x} {print $1}\0\xef\xbb\xbf/a/b.c\r\n\nd//");
    TAKE_LITERAL(take, "lcat '{}' \"$(echo {/})\" $'{}' `a {}` $(({#} + 1)) # {}\0$(touch x)\n");
    TAKE_LITERAL(take,
                 "lcat <<'E' <<-F\n{} $x\nE\n\t{}\nF\ncase {} in a) [[ {} -eq 1 ]];; esac\0z");
    TAKE_LITERAL(take, "ldeclare -i n={}; eval {}; printf -v {} x; sh -c {}; a[{}]=1\0b[`c`]\n");
    TAKE_LITERAL(take, "c{name} {Size.} {2}\0name;size\r\n\"a;\"\"b\nc\";1\nragged\n");
    TAKE_LITERAL(take, "C{1}{3/}\0a,b,c\rd,e,f");
    TAKE_LITERAL(take, "j{id} {tags} {}\0{\"id\":1.5,\"tags\":[null]}\n{\"id\":\"\\u00e9\"}\n[");
}
