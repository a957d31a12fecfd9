/* tf-cli's durations, against the same sum in floating point. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "common/units.h"
#include "fuzz.h"

#define DAY_MS 86400000.0L

static bool is_well_formed(const char *text)
{
    static regex_t form;
    if (form.re_nsub == 0)
        assert(regcomp(&form, "^([0-9]+\\.?[0-9]*|\\.[0-9]+)(ms|s|m|h|d)?$", REG_EXTENDED) == 0);
    return regexec(&form, text, 0, NULL, 0) == 0;
}

static long double expected_ms(const char *text)
{
    char *unit = NULL;
    const long double number = strtold(text, &unit);
    return number * (strcmp(unit, "ms") == 0 ? 1
                     : *unit == 'm'          ? 60000
                     : *unit == 'h'          ? 3600000
                     : *unit == 'd'          ? DAY_MS
                                             : 1000);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(tf_alloc(size + 1), data, size);
    int64_t ms = 0;
    if (cli_parse_duration(text, &ms)) {
        assert(is_well_formed(text));
        const long double excess = (long double)ms - expected_ms(text);
        assert(excess > -0.001L && excess < 1.001L);
    } else {
        assert(!is_well_formed(text) || expected_ms(text) >= 36500 * DAY_MS);
    }
    free(text);
    return 0;
}

void fuzz_samples(fuzz_take *take)
{
    static const char *const texts[] = {"500ms",  "30s",    "1.1", ".5m", "2.h",
                                        "36500d", "0.0001", "-1",  "1e3", "99999999999999999999"};
    for (size_t i = 0; i < TF_COUNT(texts); i++)
        take(texts[i], strlen(texts[i]));
}
