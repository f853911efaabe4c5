/* The public forms of a sample: its common fields at once, and the rest on demand. */
#include "api/reader.h"
#include "format/common_sample.h"

static struct perfmill_reader *reader_of(const struct perfmill_sample *sample)
{
	return PM_CONTAINER_OF(sample, struct perfmill_reader, sample);
}

PM_INLINE bool copy_words(struct pm_api_words *room, struct pm_words words, const uint64_t **ret)
{
	if (!pm_vector_reserve(&room->list, words.count))
		return false;
	uint64_t *copy = room->list.items;

	for (size_t i = 0; i < words.count; i++)
		copy[i] = pm_word_at(words, i);
	*ret = copy;
	return true;
}

/* The words as an array: in place if they can be read there. False means no memory. */
PM_INLINE bool host_words(struct pm_api_words *room, struct pm_words words, const uint64_t **ret)
{
	if (PM_UNLIKELY(words.swap || (uintptr_t)words.data % sizeof(uint64_t)))
		return copy_words(room, words, ret);
	*ret = (const uint64_t *)words.data;
	return true;
}

static struct pm_error *decode(const struct perfmill_reader *reader, struct pm_sample *fields)
{
	struct pm_error *error = pm_sample_decode(reader->current, fields);

	return error ? pm_reader_locate(reader->input, error) : NULL;
}

static struct pm_error *fill_sample(struct perfmill_reader *reader)
{
	const struct pm_context *context = pm_api_context(reader);
	struct perfmill_sample *sample = &reader->sample;
	struct pm_sample fields;

	PM_TRY(decode(reader, &fields));
	sample->event = pm_api_event(fields.event);
	sample->time = fields.origin.time;
	sample->ip = fields.ip;
	sample->addr = fields.addr;
	sample->period = fields.period;
	sample->pid = fields.origin.pid;
	sample->tid = fields.origin.tid;
	sample->cpu = fields.origin.cpu;
	sample->misc = fields.misc;
	sample->callchain_count = fields.callchain.count;
	sample->raw = pm_api_bytes(fields.raw);
	sample->comm = context ? (const char *)context->comm.data : NULL;
	PM_TRY_ALLOC(host_words(&reader->callchain, fields.callchain, &sample->callchain));
	return NULL;
}

static struct perfmill_error *hand_out(struct perfmill_reader *reader,
				       const struct perfmill_sample **ret)
{
	struct pm_error *error = fill_sample(reader);

	if (PM_UNLIKELY(error)) {
		reader->has_failed = true;
		reader->next = reader->end;
		return pm_api_error(error);
	}
	*ret = &reader->sample;
	return NULL;
}

/* Never inlined, so that its caller needs no stack frame. */
__attribute__((noinline)) static struct perfmill_error *
next_of_any_kind(struct perfmill_reader *reader, const struct perfmill_sample **ret)
{
	do {
		if (PM_UNLIKELY(reader->next == reader->end)) {
			struct pm_error *error = pm_api_refill(reader);

			if (error)
				return pm_api_error(error);
			if (reader->next == reader->end) {
				*ret = NULL;
				return NULL;
			}
		}
		reader->current = reader->next++;
	} while (reader->current->type != PM_RECORD_SAMPLE);
	return hand_out(reader, ret);
}

PM_INLINE struct perfmill_error *next_sample(struct perfmill_reader *reader, bool swap,
					     const struct perfmill_sample **ret)
{
	const struct pm_record *record = reader->next;

	if (PM_UNLIKELY(record == reader->end || record->type != PM_RECORD_SAMPLE ||
			!pm_sample_decode_usual(record, swap, &reader->sample)))
		return next_of_any_kind(reader, ret);
	if (swap) {
		struct pm_words chain = {(const uint8_t *)reader->sample.callchain,
					 reader->sample.callchain_count, true};

		if (!copy_words(&reader->callchain, chain, &reader->sample.callchain))
			return pm_api_error(pm_error_no_memory());
	}
	reader->current = record;
	reader->next = record + 1;
	*ret = &reader->sample;
	return NULL;
}

/* Never inlined, so that the usual byte order saves no registers for it. */
__attribute__((noinline)) static struct perfmill_error *
next_swapped_sample(struct perfmill_reader *reader, const struct perfmill_sample **ret)
{
	return next_sample(reader, true, ret);
}

struct perfmill_error *perfmill_reader_next_sample(struct perfmill_reader *reader,
						   const struct perfmill_sample **ret)
{
	if (PM_LIKELY(reader->is_plain))
		return next_sample(reader, false, ret);
	return reader->stages.run.system ? next_of_any_kind(reader, ret)
					 : next_swapped_sample(reader, ret);
}

struct perfmill_error *perfmill_record_sample(const struct perfmill_record *record,
					      const struct perfmill_sample **ret)
{
	struct perfmill_reader *reader = PM_CONTAINER_OF(record, struct perfmill_reader, record);

	if (reader->current->type == PM_RECORD_SAMPLE)
		return hand_out(reader, ret);
	*ret = NULL;
	return NULL;
}

static struct pm_error *list_counters_and_branches(struct perfmill_reader *reader,
						   const struct pm_sample *fields)
{
	reader->counters.count = reader->branches.count = 0;
	for (size_t i = 0; i < fields->counters.count; i++) {
		struct pm_counter counter = pm_counter_at(&fields->counters, i);
		const struct pm_event *event =
			counter.id ? pm_header_event_by_id(reader->stages.run.header, counter.id)
				   : fields->event;

		PM_TRY_ALLOC(pm_vector_push(
			&reader->counters,
			(struct perfmill_counter){pm_api_event(event), counter.value}));
	}
	for (size_t i = 0; i < pm_branch_count(fields); i++) {
		struct pm_branch branch = pm_branch_at(fields, i);

		PM_TRY_ALLOC(pm_vector_push(
			&reader->branches,
			(struct perfmill_branch){branch.from, branch.to, branch.flags}));
	}
	return NULL;
}

static struct pm_error *fill_details(struct perfmill_reader *reader)
{
	struct perfmill_sample_details *details = &reader->details;
	struct pm_sample fields;

	PM_TRY(decode(reader, &fields));
	PM_TRY(list_counters_and_branches(reader, &fields));
	*details = (struct perfmill_sample_details){
		.weight = pm_sample_weight(&fields),
		.data_src = fields.data_src,
		.transaction = fields.transaction,
		.phys_addr = fields.phys_addr,
		.cgroup = fields.cgroup,
		.data_page_size = fields.data_page_size,
		.code_page_size = fields.code_page_size,
		.time_enabled = fields.counters.time_enabled,
		.time_running = fields.counters.time_running,
		.counters = reader->counters.items,
		.counter_count = reader->counters.count,
		.branches = reader->branches.items,
		.branch_count = reader->branches.count,
		.user_register_count = fields.user_registers.values.count,
		.interrupt_register_count = fields.interrupt_registers.values.count,
		.user_stack = pm_api_bytes(fields.user_stack),
		.aux = pm_api_bytes(fields.aux),
	};
	PM_TRY_ALLOC(host_words(&reader->user_registers, fields.user_registers.values,
				&details->user_registers) &&
		     host_words(&reader->interrupt_registers, fields.interrupt_registers.values,
				&details->interrupt_registers));
	return NULL;
}

struct perfmill_error *perfmill_sample_get_details(const struct perfmill_sample *sample,
						   const struct perfmill_sample_details **ret)
{
	struct perfmill_reader *reader = reader_of(sample);
	struct pm_error *error = fill_details(reader);

	if (!error)
		*ret = &reader->details;
	return pm_api_error(error);
}

/* One public frame for the function at the address, after one for each that is inlined there. */
static struct pm_error *add_frames(struct perfmill_reader *reader, const struct pm_frame *raw)
{
	const struct pm_location *location = pm_resolver_locate(reader->resolver, &raw->site);

	PM_TRY_ALLOC(location);
	bool with_lines = reader->symbols.with_lines;
	const struct pm_source *source =
		with_lines ? pm_location_source(location) : pm_location_inlines(location);
	struct perfmill_frame frame = {
		.address = raw->address,
		.function_offset = location->name ? location->offset : 0,
		.binary = location->binary ? location->binary->path : NULL,
		.is_kernel = raw->cpumode == PM_CPUMODE_KERNEL ||
			     raw->cpumode == PM_CPUMODE_GUEST_KERNEL,
	};

	PM_TRY_ALLOC(source);
	for (size_t i = 0; i < source->count; i++) {
		frame.function = source->frames[i].function;
		frame.file = with_lines ? source->frames[i].file : NULL;
		frame.line = with_lines ? source->frames[i].line : 0;
		frame.is_inlined = i + 1 < source->count;
		PM_TRY_ALLOC(pm_vector_push(&reader->frames, frame));
	}
	PM_TRY_ALLOC(source->count || pm_vector_push(&reader->frames, frame));
	return NULL;
}

static struct pm_error *fill_stack(struct perfmill_reader *reader)
{
	struct pm_sample fields;
	struct pm_stack raw;

	if (!reader->resolver)
		return pm_error_new(PM_ERROR_USAGE,
				    "stacks need a reader with PERFMILL_READ_STACKS");
	PM_TRY(decode(reader, &fields));
	PM_TRY(pm_resolver_stack(reader->resolver, &fields, pm_api_context(reader), &raw));
	reader->frames.count = reader->frame_pointers.count = 0;
	for (size_t i = 0; i < raw.count; i++)
		PM_TRY(add_frames(reader, &raw.frames[i]));
	pm_vector_each(frame, &reader->frames)
		PM_TRY_ALLOC(pm_vector_push(&reader->frame_pointers, frame));
	reader->stack = (struct perfmill_stack){
		.frames = reader->frame_pointers.items,
		.count = reader->frames.count,
		.is_cut = raw.is_cut,
	};
	return NULL;
}

struct perfmill_error *perfmill_sample_stack(const struct perfmill_sample *sample,
					     const struct perfmill_stack **ret)
{
	struct perfmill_reader *reader = reader_of(sample);
	struct pm_error *error = fill_stack(reader);

	if (!error)
		*ret = &reader->stack;
	return pm_api_error(error);
}
