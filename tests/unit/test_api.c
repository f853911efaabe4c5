/* The public API by itself: a recording made from nothing, and callers' mistakes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <linux/perf_event.h>
#include <perfmill/perfmill.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATH "api.data"
#define TEXT(literal) ((struct perfmill_bytes){literal, sizeof(literal) - 1})

static const struct perf_event_attr attr = {
	.type = PERF_TYPE_SOFTWARE,
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
	.sample_period = 77,
	.exclude_kernel = 1,
};

static void assert_fails(struct perfmill_error *error, enum perfmill_error_kind kind)
{
	assert_non_null(error);
	assert_int_equal(perfmill_error_get_kind(error), kind);
	perfmill_error_free(error);
}

static void write_recording(enum perfmill_container container)
{
	static const uint64_t chain[] = {PERF_CONTEXT_USER, 0x1010, 0x1020};
	struct perfmill_writer_options options = {
		.size = sizeof(options), .container = container, .flags = PERFMILL_WRITE_REPLACE};
	struct perfmill_task fork = {sizeof(fork), 5, PERFMILL_TASK_FORK, 8, 8, 7, 7, {0}};
	struct perfmill_task exec = {sizeof(exec), 4,  PERFMILL_TASK_EXEC, 7, 7,
				     -1,	   -1, TEXT("app")};
	struct perfmill_map map = {.size = sizeof(map),
				   .time = 4,
				   .pid = 7,
				   .tid = 7,
				   .start = 0x1000,
				   .length = 0x1000,
				   .prot = PROT_EXEC,
				   .path = TEXT("/absent/app")};
	struct perfmill_sample sample = {.size = sizeof(sample),
					 .time = 20,
					 .ip = 0x1010,
					 .pid = 8,
					 .tid = 8,
					 .callchain = chain,
					 .callchain_count = 3};
	const struct perfmill_event *first;
	struct perfmill_writer *writer;

	assert_null(perfmill_writer_open(PATH, &options, &writer));
	assert_null(perfmill_writer_add_event(writer, &attr, sizeof(attr), "first", &first));
	assert_null(
		perfmill_writer_add_event(writer, &attr, sizeof(attr), "second:u", &sample.event));
	assert_null(perfmill_writer_put_sample(writer, &sample));
	sample.event = first;
	sample.time = 10;
	assert_null(perfmill_writer_put_sample(writer, &sample));
	assert_null(perfmill_writer_put_task(writer, &exec));
	assert_null(perfmill_writer_put_map(writer, &map));
	assert_null(perfmill_writer_put_task(writer, &fork));
	assert_null(perfmill_writer_finish(writer));
	assert_fails(perfmill_writer_put_sample(writer, &sample), PERFMILL_ERROR_USAGE);
	perfmill_writer_close(writer);
}

static void check_recording(void)
{
	struct perfmill_reader_options options = {.size = sizeof(options),
						  .flags = PERFMILL_READ_STACKS};
	const struct perfmill_sample *sample;
	const struct perfmill_stack *stack;
	struct perfmill_reader *reader;
	struct perf_event_attr stored;

	assert_null(perfmill_reader_open(PATH, &options, &reader));
	assert_int_equal(perfmill_event_index(perfmill_reader_event(reader, "second")), 1);
	assert_null(perfmill_reader_event(reader, "third"));
	assert_null(perfmill_reader_event_at(reader, 2));
	perfmill_event_attr(perfmill_reader_event_at(reader, 0), &stored, sizeof(stored));
	assert_true(stored.exclude_kernel && stored.sample_id_all && !stored.exclude_user);
	for (size_t i = 0; i < 2; i++) {
		assert_null(perfmill_reader_next_sample(reader, &sample));
		assert_ptr_equal(sample->event, perfmill_reader_event_at(reader, i));
		assert_int_equal(sample->time, 10 + 10 * i);
		assert_int_equal(sample->period, 77);
		assert_int_equal(sample->cpu, -1);
		assert_int_equal(sample->misc, PERF_RECORD_MISC_USER);
		assert_string_equal(sample->comm, "app");
		assert_null(perfmill_sample_stack(sample, &stack));
		assert_int_equal(stack->count, 2);
		assert_int_equal(stack->frames[1]->address, 0x1020);
		assert_string_equal(stack->frames[1]->binary, "/absent/app");
	}
	for (size_t i = 0; i < 2; i++) {
		assert_null(perfmill_reader_next_sample(reader, &sample));
		assert_null(sample);
	}
	perfmill_reader_close(reader);
}

static void test_what_is_written_reads_back(void **state)
{
	(void)state;
	for (int container = PERFMILL_CONTAINER_DEFAULT; container <= PERFMILL_CONTAINER_PIPE;
	     container++) {
		write_recording(container);
		check_recording();
	}
	unlink(PATH);
}

static void test_a_failed_write_leaves_the_old_file(void **state)
{
	static const char too_much[70000];
	struct perfmill_writer_options options = {.size = sizeof(options),
						  .flags = PERFMILL_WRITE_REPLACE};
	struct perfmill_sample sample = {.size = sizeof(sample),
					 .raw = {too_much, sizeof(too_much)}};
	struct perfmill_writer *writer;

	(void)state;
	write_recording(PERFMILL_CONTAINER_V2);
	assert_fails(perfmill_writer_open(PATH, NULL, &writer), PERFMILL_ERROR_USAGE);
	assert_null(perfmill_writer_open(PATH, &options, &writer));
	assert_null(perfmill_writer_add_event(writer, &attr, sizeof(attr), NULL, &sample.event));
	assert_fails(perfmill_writer_put_sample(writer, &sample), PERFMILL_ERROR_UNSUPPORTED);
	assert_fails(perfmill_writer_finish(writer), PERFMILL_ERROR_USAGE);
	perfmill_writer_close(writer);
	check_recording();
	unlink(PATH);
}

static void test_options_of_other_versions(void **state)
{
	struct {
		struct perfmill_reader_options known;
		size_t newer;
	} options = {.known.size = sizeof(options)};
	struct perfmill_reader *reader;

	(void)state;
	write_recording(PERFMILL_CONTAINER_V2);
	assert_null(perfmill_reader_open(PATH, &options.known, &reader));
	perfmill_reader_close(reader);
	options.newer = 1;
	assert_fails(perfmill_reader_open(PATH, &options.known, &reader),
		     PERFMILL_ERROR_UNSUPPORTED);
	options.known =
		(struct perfmill_reader_options){.size = sizeof(options.known), .flags = 1 << 20};
	assert_fails(perfmill_reader_open(PATH, &options.known, &reader),
		     PERFMILL_ERROR_UNSUPPORTED);
	options.known.size = offsetof(struct perfmill_reader_options, flags);
	assert_null(perfmill_reader_open(PATH, &options.known, &reader));
	perfmill_reader_close(reader);
	options.known.size = 0;
	assert_fails(perfmill_reader_open(PATH, &options.known, &reader), PERFMILL_ERROR_USAGE);
	unlink(PATH);
}

static void test_escape_cuts_between_characters(void **state)
{
	static const char text[] = "a\033\xe6\x97\xa5";
	char buffer[16];

	(void)state;
	assert_string_equal(perfmill_escape(buffer, 9, text, 5), "a\\x1b\xe6\x97\xa5");
	assert_string_equal(perfmill_escape(buffer, 8, text, 5), "a\\x1b");
	assert_string_equal(perfmill_escape(buffer, 5, text, 5), "a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_is_written_reads_back),
		cmocka_unit_test(test_a_failed_write_leaves_the_old_file),
		cmocka_unit_test(test_options_of_other_versions),
		cmocka_unit_test(test_escape_cuts_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
