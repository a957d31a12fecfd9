/* The link between the server and a runner, direct and behind a launcher. Sound frames must arrive,
 * and the same ones however the pipe cuts the bytes. */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"
#include "handoff/link.h"
#include "runner.pb-c.h"

enum { LAUNCHED = 1, ORDERS = 2, LARGEST_PIECE = 4096 };

static const ProtobufCMessageDescriptor *type_of(uint8_t mode)
{
    return mode & ORDERS ? &tf__order__descriptor : &tf__report__descriptor;
}

/* Returns how many messages arrive, and adds them to `heard`. */
static size_t receive(uint8_t mode, tf_bytes wire, size_t piece, tf_buffer *heard)
{
    int ends[2];
    assert(pipe(ends) == 0);
    tf_link *link = tf_link_open(ends[0], open("/dev/null", O_WRONLY), mode & LAUNCHED);
    tf_arena arena = {0};
    size_t count = 0;
    bool alive = true;
    for (size_t at = 0; alive && at < wire.len; at += piece) {
        assert(write(ends[1], wire.data + at, piece < wire.len - at ? piece : wire.len - at) > 0);
        struct pollfd fds[TF_LINK_POLL_COUNT];
        tf_link_poll_set(link, fds);
        assert(poll(fds, TF_LINK_POLL_COUNT, 0) > 0);
        alive = tf_link_pump(link, fds);
        for (const void *message; (message = tf_link_next(link, type_of(mode), &arena)); count++)
            tf_frame_append(heard, message);
    }
    tf_arena_free(&arena);
    tf_link_close(link);
    close(ends[1]);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const uint8_t mode = data[0];
    tf_buffer wire = {0};
    size_t sound = 0;
    if (mode & LAUNCHED)
        tf_buffer_put(&wire, data + 1, size - 1);
    else
        sound = fuzz_wire_up(data + 1, size - 1, type_of(mode), &wire);
    tf_buffer whole = {0};
    tf_buffer cut = {0};
    assert(receive(mode, tf_bytes_of(wire.data, wire.end), LARGEST_PIECE, &whole) >= sound);
    receive(mode, tf_bytes_of(wire.data, wire.end), 1U + mode / 4 + wire.end / 32 % 1024, &cut);
    assert(tf_bytes_equal(tf_bytes_of(whole.data, whole.end), tf_bytes_of(cut.data, cut.end)));
    tf_buffer_free(&wire);
    tf_buffer_free(&whole);
    tf_buffer_free(&cut);
    return 0;
}

static void offer(fuzz_take *take, uint8_t mode, const void *message)
{
    tf_buffer input = {0};
    tf_buffer_put(&input, &mode, 1);
    fuzz_add_piece(&input, message);
    fuzz_add_piece(&input, message);
    take(input.data, input.end);

    int ends[2];
    assert(pipe(ends) == 0);
    tf_link *sender = tf_link_open(open("/dev/null", O_RDONLY), ends[1], true);
    assert(write(ends[1], "srun: noise\n", 12) > 0);
    tf_link_send(sender, message);
    tf_link_send_ahead(sender, message);
    input.data[0] |= LAUNCHED;
    input.end = 1;
    assert(tf_buffer_fill(&input, ends[0]) > 0);
    take(input.data, input.end);
    tf_link_close(sender);
    close(ends[0]);
    tf_buffer_free(&input);
}

void fuzz_samples(fuzz_take *take)
{
    offer(take, 0,
          MESSAGE(Report, report, .hello = MESSAGE(Hello, hello, .queue = "default"),
                  .problem = BYTES("a line\nand another")));
    offer(take, ORDERS,
          MESSAGE(Order, order, .forget = true, ONE(stops, MESSAGE(Stop, stop, .task = 7))));
}
