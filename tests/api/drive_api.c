/*
 * Uses the public API as test_api.py says, and prints what it gives.
 *
 *   drive_api list IN [KEY=VALUE...]       every record, typed
 *   drive_api samples IN [KEY=VALUE...]    the same lines, for the samples alone
 *   drive_api copy IN OUT [KEY=VALUE...]   all but the samples of the pid `without`
 *   drive_api convert IN OUT format=N [KEY=VALUE...]
 */
#include <inttypes.h>
#include <perfmill/perfmill.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRY(call)                                         \
	do {                                              \
		struct perfmill_error *failure_ = (call); \
		if (failure_)                             \
			return failure_;                  \
	} while (0)
#define TEXT(bytes) (int)(bytes).size, (bytes).data

static char **arguments;

static const char *text_of(const char *key)
{
	size_t length = strlen(key);

	for (char **word = arguments; *word; word++) {
		if (strncmp(*word, key, length) == 0 && (*word)[length] == '=')
			return *word + length + 1;
	}
	return NULL;
}

static uint64_t number_of(const char *key)
{
	const char *text = text_of(key);

	return text ? strtoull(text, NULL, 0) : 0;
}

static void warn(void *prefix, const char *message)
{
	fprintf(stderr, "%s: %s\n", (const char *)prefix, message);
}

static bool progress(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	if (text_of("cancel_at"))
		printf("%" PRIu64 " %" PRIu64 "\n", done, total);
	return !text_of("cancel_at") || done < number_of("cancel_at");
}

static void print_words(const char *name, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		printf("%s%" PRIx64, i ? "," : name, words[i]);
}

static void print_fields(const struct perfmill_sample *sample)
{
	const struct perfmill_field *field;

	for (size_t i = 0; (field = perfmill_event_field_at(sample->event, i)); i++) {
		enum perfmill_field_kind kind = perfmill_field_get_kind(field);

		printf(" .%s=", perfmill_field_name(field));
		if (kind == PERFMILL_FIELD_TEXT) {
			printf("%.*s", TEXT(perfmill_field_text(field, sample)));
			continue;
		}
		for (size_t j = 0; j < perfmill_field_count(field, sample); j++)
			printf(kind == PERFMILL_FIELD_SIGNED ? "%s%" PRId64 : "%s%" PRIu64,
			       j ? "," : "", perfmill_field_number(field, sample, j));
	}
}

static struct perfmill_error *print_details(const struct perfmill_sample *sample)
{
	const struct perfmill_sample_details *details;

	TRY(perfmill_sample_get_details(sample, &details));
	if (details->weight)
		printf(" weight=%" PRIu64, details->weight);
	for (size_t i = 0; i < details->counter_count; i++)
		printf(" %s=%" PRIu64, perfmill_event_name(details->counters[i].event),
		       details->counters[i].value);
	for (size_t i = 0; i < details->branch_count; i++)
		printf(" branch=%" PRIx64 "/%" PRIx64 "/%" PRIx64, details->branches[i].from,
		       details->branches[i].to, details->branches[i].flags);
	print_words(" regs_user=", details->user_registers, details->user_register_count);
	return NULL;
}

static struct perfmill_error *print_stack(const struct perfmill_sample *sample)
{
	const struct perfmill_stack *stack;

	TRY(perfmill_sample_stack(sample, &stack));
	for (size_t i = 0; i < stack->count; i++) {
		const struct perfmill_frame *frame = stack->frames[i];

		printf("\nframe function=%s offset=%" PRIu64 " line=%" PRIu32
		       " inlined=%d kernel=%d",
		       frame->function ? frame->function : "?", frame->function_offset, frame->line,
		       frame->is_inlined, frame->is_kernel);
	}
	return NULL;
}

static struct perfmill_error *print_sample(const struct perfmill_sample *sample)
{
	printf("sample event=%s time=%" PRIu64 " pid=%d tid=%d cpu=%d ip=%" PRIx64
	       " period=%" PRIu64,
	       perfmill_event_name(sample->event), sample->time, sample->pid, sample->tid,
	       sample->cpu, sample->ip, sample->period);
	if (sample->addr)
		printf(" addr=%" PRIx64, sample->addr);
	if (sample->comm)
		printf(" comm=%s", sample->comm);
	print_words(" callchain=", sample->callchain, sample->callchain_count);
	print_fields(sample);
	TRY(print_details(sample));
	return number_of("stacks") ? print_stack(sample) : NULL;
}

static struct perfmill_error *print_record(const struct perfmill_record *record)
{
	const struct perfmill_task *task = perfmill_record_task(record);
	const struct perfmill_map *map = perfmill_record_map(record);
	const struct perfmill_sample *sample;

	TRY(perfmill_record_sample(record, &sample));
	if (sample)
		TRY(print_sample(sample));
	else if (task)
		printf("task change=%d pid=%d tid=%d parent=%d comm=%.*s", task->change, task->pid,
		       task->tid, task->parent_pid, TEXT(task->comm));
	else if (map)
		printf("map start=%" PRIx64 " length=%" PRIx64 " path=%.*s build_id=%zu",
		       map->start, map->length, TEXT(map->path), map->build_id.size);
	else
		printf("record type=%" PRIu32 " size=%zu", record->type, record->bytes.size);
	putchar('\n');
	return NULL;
}

static struct perfmill_error *list(struct perfmill_reader *reader)
{
	const struct perfmill_record *record;

	printf("host name=%.*s\n", TEXT(perfmill_reader_fact(reader, PERFMILL_FACT_HOSTNAME)));
	for (;;) {
		TRY(perfmill_reader_next(reader, &record));
		if (!record)
			return NULL;
		TRY(print_record(record));
	}
}

static struct perfmill_error *list_samples(struct perfmill_reader *reader)
{
	const struct perfmill_sample *sample;

	for (;;) {
		TRY(perfmill_reader_next_sample(reader, &sample));
		if (!sample)
			return NULL;
		TRY(print_sample(sample));
		putchar('\n');
	}
}

static struct perfmill_error *copy(struct perfmill_reader *reader, struct perfmill_writer *writer)
{
	const struct perfmill_record *record;
	const struct perfmill_sample *sample;

	for (;;) {
		TRY(perfmill_reader_next(reader, &record));
		if (!record)
			return perfmill_writer_finish(writer);
		TRY(perfmill_record_sample(record, &sample));
		if (!sample || !text_of("without") || sample->pid != (int32_t)number_of("without"))
			TRY(perfmill_writer_copy(writer, record));
	}
}

static struct perfmill_error *run(struct perfmill_reader **reader, struct perfmill_writer **writer)
{
	struct perfmill_callbacks callbacks = {sizeof(callbacks), warn, progress, "warning"};
	struct perfmill_filter filter = {.size = sizeof(filter),
					 .time = text_of("time"),
					 .pid = text_of("pid"),
					 .comm = text_of("comm")};
	struct perfmill_symbol_options symbols = {.size = sizeof(symbols),
						  .kallsyms = text_of("kallsyms"),
						  .flags = number_of("symbols")};
	struct perfmill_reader_options reading = {.size = sizeof(reading),
						  .filter = &filter,
						  .symbols = &symbols,
						  .callbacks = &callbacks,
						  .flags = number_of("flags"),
						  .itrace = text_of("itrace")};
	struct perfmill_convert_options converting = {
		.size = sizeof(converting),
		.filter = &filter,
		.symbols = &symbols,
		.callbacks = &callbacks,
		.flags = number_of("flags"),
		.container = number_of("container"),
		.compression_level = number_of("level"),
		.itrace = text_of("itrace"),
		.fields = text_of("fields"),
		.binary = text_of("binary"),
	};

	if (strcmp(arguments[1], "convert") == 0)
		return perfmill_convert(arguments[2], arguments[3], number_of("format"),
					&converting);
	TRY(strcmp(arguments[2], "fd0") == 0
		    ? perfmill_reader_open_fd(0, "fd0", &reading, reader)
		    : perfmill_reader_open(arguments[2], &reading, reader));
	if (strcmp(arguments[1], "list") == 0)
		return list(*reader);
	if (strcmp(arguments[1], "samples") == 0)
		return list_samples(*reader);
	struct perfmill_writer_options writing = {
		.size = sizeof(writing),
		.source = *reader,
		.container = converting.container,
		.compression_level = converting.compression_level,
	};

	TRY(perfmill_writer_open(arguments[3], &writing, writer));
	return copy(*reader, *writer);
}

int main(int argc, char **argv)
{
	struct perfmill_reader *reader = NULL;
	struct perfmill_writer *writer = NULL;

	if (argc < 3)
		return 2;
	arguments = argv;
	struct perfmill_error *error = run(&reader, &writer);

	perfmill_writer_close(writer);
	perfmill_reader_close(reader);
	if (!error)
		return 0;
	fprintf(stderr, "kind=%d errno=%d %s\n", perfmill_error_get_kind(error),
		perfmill_error_errno(error), perfmill_error_message(error));
	perfmill_error_free(error);
	return 1;
}
