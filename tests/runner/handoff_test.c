/* The frames, the link and the process tools that the server and the runner share. */
#include "support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bytes.h"
#include "clock.h"
#include "handoff/files.h"
#include "handoff/frame.h"
#include "handoff/host.h"
#include "handoff/link.h"
#include "handoff/processes.h"
#include "runner.pb-c.h"

enum { FRAME_COUNT = 6 };

/* Its content follows from its number and size, and takes every byte value. */
static Tf__Note note_of(uint64_t number, size_t size)
{
    uint8_t *data = keep(malloc(size + 1));
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)(number + i);
    Tf__Note note = TF__NOTE__INIT;
    note.task = number;
    note.text = tf_bytes_of(data, size);
    return note;
}

static void check_note(const Tf__Note *note, uint64_t number)
{
    assert_int_equal(note->task, number);
    assert_true(tf_bytes_equal(note->text, note_of(number, note->text.len).text));
}

static size_t count_whole_frames(const uint8_t *data, size_t size, size_t zeros)
{
    tf_buffer buffer = {0};
    tf_arena arena = {0};
    tf_buffer_put(&buffer, data, size);
    tf_buffer_put(&buffer, repeated('\0', zeros), zeros);
    size_t count = 0;
    void *note = NULL;
    while (tf_frame_next(&buffer, &tf__note__descriptor, &arena, &note) == TF_FRAME_WHOLE)
        check_note(note, count++);
    tf_arena_free(&arena);
    tf_buffer_free(&buffer);
    return count;
}

TEST(a_journal_damaged_at_any_byte_reads_as_the_frames_before_it)
{
    rng random = rng_seeded(1);
    tf_buffer journal = {0};
    size_t ends[FRAME_COUNT];
    for (size_t i = 0; i < FRAME_COUNT; i++) {
        const Tf__Note note = note_of(i, i == 0 ? 0 : rng_below(&random, 60));
        tf_frame_append(&journal, &note);
        ends[i] = journal.end;
    }
    size_t whole = 0;
    for (size_t at = 0; at < journal.end; at++) {
        whole += at == ends[whole];
        assert_int_equal(count_whole_frames(journal.data, at, 0), whole);
        assert_int_equal(count_whole_frames(journal.data, at, 4096), whole);
        const uint8_t bit = (uint8_t)(1U << rng_below(&random, 8));
        journal.data[at] ^= bit;
        assert_int_equal(count_whole_frames(journal.data, journal.end, 0), whole);
        journal.data[at] ^= bit;
    }
    assert_int_equal(count_whole_frames(journal.data, journal.end, 4096), FRAME_COUNT);
    tf_buffer_free(&journal);
}

typedef struct end {
    tf_link *link;
    int out_fd;
    uint64_t sent;
    uint64_t received;
} end;

static void close_link(void *link)
{
    tf_link_close(link);
}

static void connect_ends(end ends[2], bool launched)
{
    int pipes[2][2];
    assert_int_equal(pipe(pipes[0]) | pipe(pipes[1]), 0);
    for (size_t i = 0; i < 2; i++) {
        ends[i] = (end){.link = tf_link_open(pipes[i][0], pipes[1 - i][1], launched),
                        .out_fd = pipes[1 - i][1]};
        defer(close_link, ends[i].link);
    }
}

static bool pump(end *self, int timeout_ms)
{
    struct pollfd fds[TF_LINK_POLL_COUNT];
    tf_link_poll_set(self->link, fds);
    assert_true(poll(fds, TF_LINK_POLL_COUNT, timeout_ms) > 0 || timeout_ms == 0);
    const bool open = tf_link_pump(self->link, fds);
    tf_arena arena = {0};
    for (const Tf__Note *note; (note = tf_link_next(self->link, &tf__note__descriptor, &arena));)
        check_note(note, self->received++);
    tf_arena_free(&arena);
    return open;
}

static void exchange_at_random(end ends[2])
{
    rng random = rng_seeded(2);
    for (int step = 0; step < 1500; step++) {
        end *self = &ends[rng_below(&random, 2)];
        if (!rng_one_in(&random, 4)) {
            assert_true(pump(self, 0));
            continue;
        }
        const size_t size = rng_below(&random, rng_one_in(&random, 30) ? 200000 : 2500);
        const Tf__Note note = note_of(self->sent++, size);
        (rng_one_in(&random, 2) ? tf_link_send : tf_link_send_ahead)(self->link, &note);
    }
    for (int step = 0; step < 20000; step++)
        if (ends[0].received < ends[1].sent || ends[1].received < ends[0].sent)
            assert_true(pump(&ends[step % 2], 0));
    assert_int_equal(ends[0].received, ends[1].sent);
    assert_int_equal(ends[1].received, ends[0].sent);
}

TEST(a_link_delivers_everything_in_order_while_both_ends_send)
{
    end ends[2];
    connect_ends(ends, false);
    exchange_at_random(ends);
}

TEST(a_launched_link_does_so_too_after_the_launchers_own_text)
{
    end ends[2];
    connect_ends(ends, true);
    assert_int_equal(write(ends[0].out_fd, "Welcome!\n\xfe", 10), 10);
    exchange_at_random(ends);
}

TEST(a_launched_link_sends_one_small_piece_until_it_is_answered)
{
    int out[2];
    assert_int_equal(pipe(out), 0);
    end self = {.link = tf_link_open(out[0], out[1], true)};
    defer(close_link, self.link);
    const Tf__Note note = note_of(0, 5000);
    tf_link_send(self.link, &note);
    tf_link_send(self.link, &note);
    char piece[4096];
    const ssize_t size = read(out[0], piece, sizeof piece);
    assert_in_range(size, 900, 1023);
    assert_int_equal(piece[size - 1], '\n');
    assert_false(tf_link_is_flushed(self.link));
}

TEST(a_corrupt_link_ends_without_more_input)
{
    end ends[2];
    connect_ends(ends, false);
    assert_int_equal(write(ends[0].out_fd, "this is not a frame\n", 20), 20);
    (void)pump(&ends[1], PATIENCE_MS);
    assert_false(pump(&ends[1], PATIENCE_MS));
}

TEST(asking_about_a_lock_does_not_take_it)
{
    const int asker = open("journal", O_RDONLY | O_CREAT, 0600);
    const int owner = open("journal", O_RDWR);
    assert_false(tf_journal_is_locked(asker));
    assert_true(tf_journal_lock(owner));
    assert_true(tf_journal_is_locked(asker));
    close(owner);
    assert_false(tf_journal_is_locked(asker));
    close(asker);
}

TEST(killing_a_session_reaches_its_descendants_but_not_a_later_owner_of_the_pid)
{
    const uint64_t before_ns = (uint64_t)tf_clock_us(CLOCK_BOOTTIME) * 1000;
    const pid_t leader = job_pid(job_sh("setsid sh -c 'echo $$ > stray; exec sleep 999' & wait"));
    const pid_t stray = pid_from_file("stray");
    assert_true(tf_session_kill(leader, before_ns - 1000000000));
    assert_true(process_alive(leader));
    WAIT_UNTIL(tf_session_kill(leader, (uint64_t)tf_clock_us(CLOCK_BOOTTIME) * 1000));
    assert_false(process_alive(leader));
    WAIT_UNTIL(!process_alive(stray));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_journal_damaged_at_any_byte_reads_as_the_frames_before_it),
        CASE(a_link_delivers_everything_in_order_while_both_ends_send),
        CASE(a_launched_link_does_so_too_after_the_launchers_own_text),
        CASE(a_launched_link_sends_one_small_piece_until_it_is_answered),
        CASE(a_corrupt_link_ends_without_more_input),
        CASE(asking_about_a_lock_does_not_take_it),
        CASE(killing_a_session_reaches_its_descendants_but_not_a_later_owner_of_the_pid),
    };
    return RUN_TESTS(tests, argc, argv);
}
