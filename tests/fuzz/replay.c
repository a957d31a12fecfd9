/* Drives a target without libFuzzer: its samples, then seeded mutations of them. Given a folder, it
 * writes the samples there instead, as a corpus. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "random.h"

enum { MUTANTS = 1500, MAX_EDITS = 4, MAX_SPLICE = 16 };

static TF_ARRAY(tf_buffer) samples;

static void remember(const void *data, size_t size)
{
    tf_buffer sample = {0};
    tf_buffer_put(&sample, data, size);
    TF_PUSH(&samples, sample);
}

static const tf_buffer *any_sample(rng *random)
{
    return &samples.items[rng_below(random, (uint32_t)samples.count)];
}

/* Changes a byte, cuts the end off, or inserts a part of some sample. */
static void edit(rng *random, tf_buffer *input)
{
    const size_t at = rng_below(random, (uint32_t)input->end);
    const uint32_t choice = rng_below(random, 8);
    if (choice < 5 && input->end > 0) {
        input->data[at] ^= (uint8_t)(choice < 3 ? 1U << rng_below(random, 8) : rng_next(random));
    } else if (choice == 5) {
        input->end = at;
    } else {
        const tf_buffer *donor = any_sample(random);
        const size_t from = rng_below(random, (uint32_t)donor->end);
        const size_t size = rng_below(random, (uint32_t)(donor->end - from + 1)) % MAX_SPLICE;
        tf_buffer_reserve(input, size);
        memmove(input->data + at + size, input->data + at, input->end - at);
        memcpy(input->data + at, donor->data + from, size);
        input->end += size;
    }
}

/* In memory of the exact size, so that a sanitizer sees a read past the end. */
static void try_input(const tf_buffer *input)
{
    uint8_t *exact = memcpy(tf_alloc(input->end ? input->end : 1), input->data, input->end);
    LLVMFuzzerTestOneInput(exact, input->end);
    free(exact);
}

static bool write_corpus(const char *folder)
{
    bool written = true;
    for (size_t i = 0; written && i < samples.count; i++) {
        char *path = tf_format("%s/sample-%zu", folder, i);
        FILE *file = fopen(path, "we");
        const tf_buffer *sample = &samples.items[i];
        written = file && fwrite(sample->data, 1, sample->end, file) == sample->end;
        written = file && fclose(file) == 0 && written;
        if (!written)
            perror(path);
        free(path);
    }
    return written;
}

int main(int argc, char **argv)
{
    fuzz_samples(remember);
    if (argc > 1)
        return write_corpus(argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
    for (size_t i = 0; i < samples.count; i++)
        try_input(&samples.items[i]);
    rng random = rng_seeded(1);
    for (size_t i = 0; i < MUTANTS; i++) {
        const tf_buffer *parent = any_sample(&random);
        tf_buffer mutant = {0};
        tf_buffer_put(&mutant, parent->data, parent->end);
        for (uint32_t edits = 1 + rng_below(&random, MAX_EDITS); edits > 0; edits--)
            edit(&random, &mutant);
        try_input(&mutant);
        tf_buffer_free(&mutant);
    }
    return EXIT_SUCCESS;
}
