#include "format/sample.h"

#define WEIGHT_BITS (PM_SAMPLE_WEIGHT | PM_SAMPLE_WEIGHT_STRUCT)

PM_INLINE uint64_t read_if(struct pm_cursor *cursor, bool present)
{
	return present ? pm_cursor_u64(cursor) : 0;
}

static size_t words_per_counter(uint64_t read_format)
{
	return 1 + !!(read_format & PM_READ_ID) + !!(read_format & PM_READ_LOST);
}

/* A single counter has its times between its value and its id; a group has them before all. */
static size_t words_after_value(uint64_t read_format)
{
	if (read_format & PM_READ_GROUP)
		return 0;
	return !!(read_format & PM_READ_TIME_ENABLED) + !!(read_format & PM_READ_TIME_RUNNING);
}

struct pm_counters pm_counters_decode(struct pm_cursor *cursor, uint64_t read_format)
{
	struct pm_counters counters = {.read_format = read_format};
	size_t stride = words_per_counter(read_format) + words_after_value(read_format);
	struct pm_cursor start = *cursor;
	uint64_t count = pm_cursor_u64(cursor);

	counters.time_enabled = read_if(cursor, read_format & PM_READ_TIME_ENABLED);
	counters.time_running = read_if(cursor, read_format & PM_READ_TIME_RUNNING);
	if (!(read_format & PM_READ_GROUP)) {
		*cursor = start;
		count = 1;
	}
	counters.count = pm_cursor_bound(cursor, count, 8 * stride);
	counters.words = pm_cursor_words(cursor, counters.count * stride);
	return counters;
}

size_t pm_counter_value_index(const struct pm_counters *counters, size_t index)
{
	return index * words_per_counter(counters->read_format);
}

struct pm_counter pm_counter_at(const struct pm_counters *counters, size_t index)
{
	size_t at = pm_counter_value_index(counters, index);
	struct pm_counter counter = {.value = pm_word_at(counters->words, at)};

	at += words_after_value(counters->read_format);
	if (counters->read_format & PM_READ_ID)
		counter.id = pm_word_at(counters->words, ++at);
	if (counters->read_format & PM_READ_LOST)
		counter.lost = pm_word_at(counters->words, ++at);
	return counter;
}

uint64_t pm_branch_flags_from_big_endian(uint64_t stored)
{
	static const struct {
		unsigned shift, width;
	} fields[] = {
		{PM_BRANCH_MISPREDICTED}, {PM_BRANCH_PREDICTED}, {PM_BRANCH_IN_TRANSACTION},
		{PM_BRANCH_ABORT},	  {PM_BRANCH_CYCLES},	 {PM_BRANCH_TYPE},
		{PM_BRANCH_SPECULATION},  {PM_BRANCH_NEW_TYPE},	 {PM_BRANCH_PRIVILEGE},
	};
	uint64_t flags = 0;

	for (size_t i = 0; i < PM_COUNT_OF(fields); i++)
		flags |= stored << fields[i].shift >> (64 - fields[i].width) << fields[i].shift;
	return flags;
}

PM_INLINE struct pm_registers read_registers(struct pm_cursor *cursor, bool present, uint64_t mask)
{
	struct pm_registers registers = {.abi = read_if(cursor, present)};

	if (registers.abi)
		registers.values = pm_cursor_words(cursor, __builtin_popcountll(mask));
	return registers;
}

PM_INLINE void read_branches(struct pm_cursor *cursor, const struct pm_event *event,
			     struct pm_sample *sample)
{
	sample->branch_hw_index = 0;
	sample->branches = sample->branch_counters = (struct pm_words){0};
	if (!pm_event_has(event, PM_SAMPLE_BRANCH_STACK))
		return;
	size_t count = pm_cursor_bound(cursor, pm_cursor_u64(cursor), 8 * PM_BRANCH_WORDS);
	sample->branch_hw_index =
		read_if(cursor, event->attr.branch_sample_type & PM_BRANCH_HW_INDEX);
	sample->branches = pm_cursor_words(cursor, count * PM_BRANCH_WORDS);
	if (event->layout.has_branch_counters)
		sample->branch_counters = pm_cursor_words(cursor, count);
}

PM_INLINE void read_user_stack(struct pm_cursor *cursor, bool present, struct pm_sample *sample)
{
	sample->user_stack_room = read_if(cursor, present);
	sample->user_stack = (struct pm_bytes){0};
	if (!sample->user_stack_room)
		return;
	struct pm_bytes room = pm_cursor_bytes(cursor, sample->user_stack_room);
	uint64_t used = pm_cursor_u64(cursor);
	sample->user_stack = (struct pm_bytes){room.data, PM_MIN(used, room.size)};
}

/* Sets the members up to `misc`, as they are stored. */
PM_INLINE void read_head(const struct pm_record *record, struct pm_sample *sample)
{
	const struct pm_event *event = record->event;
	const struct pm_layout *layout = &event->layout;
	uint64_t ip = layout->ip ? pm_load64(record->bytes + layout->ip, record->swap) : 0;
	uint64_t addr = layout->addr ? pm_load64(record->bytes + layout->addr, record->swap) : 0;
	uint64_t period = layout->period ? pm_load64(record->bytes + layout->period, record->swap)
					 : event->attr.sample_period;

	sample->origin = pm_record_origin(record);
	sample->event = event;
	sample->ip = ip;
	sample->addr = addr;
	sample->period = period;
	sample->misc = pm_record_misc(record);
}

/* Every member is assigned in turn: clearing the structure first would double the cost. */
PM_INLINE bool decode(const struct pm_record *stored, bool swap, struct pm_sample *sample)
{
	struct pm_record record = *stored;
	const struct pm_event *event = record.event;

	const uint64_t type = event->attr.sample_type;

	record.type = PM_RECORD_SAMPLE;
	record.swap = swap;
	struct pm_cursor rest = pm_sample_tail(&record);
	read_head(&record, sample);
	if (record.member) {
		sample->event = record.member->event;
		sample->origin.id = record.member->id;
		sample->period = record.member->period;
	}
	sample->counters = (struct pm_counters){0};
	if (type & PM_SAMPLE_READ) {
		struct pm_cursor escaping = rest; /* keeps `rest` in registers */

		sample->counters = pm_counters_decode(&escaping, event->attr.read_format);
		rest = escaping;
	}
	pm_sample_read_chain_and_raw(&rest, type, sample);
	read_branches(&rest, event, sample);
	sample->user_registers =
		read_registers(&rest, type & PM_SAMPLE_REGS_USER, event->attr.sample_regs_user);
	read_user_stack(&rest, type & PM_SAMPLE_STACK_USER, sample);
	sample->weight = read_if(&rest, type & WEIGHT_BITS);
	sample->data_src = read_if(&rest, type & PM_SAMPLE_DATA_SRC);
	sample->transaction = read_if(&rest, type & PM_SAMPLE_TRANSACTION);
	sample->interrupt_registers =
		read_registers(&rest, type & PM_SAMPLE_REGS_INTR, event->attr.sample_regs_intr);
	sample->phys_addr = read_if(&rest, type & PM_SAMPLE_PHYS_ADDR);
	sample->cgroup = read_if(&rest, type & PM_SAMPLE_CGROUP);
	sample->data_page_size = read_if(&rest, type & PM_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = read_if(&rest, type & PM_SAMPLE_CODE_PAGE_SIZE);
	sample->aux = type & PM_SAMPLE_AUX ? pm_cursor_bytes(&rest, pm_cursor_u64(&rest))
					   : (struct pm_bytes){0};
	return !rest.overrun;
}

struct pm_error *pm_sample_decode(const struct pm_record *record, struct pm_sample *sample)
{
	if (PM_LIKELY(record->swap ? decode(record, true, sample) : decode(record, false, sample)))
		return NULL;
	return pm_record_error(record, "the fields of a sample of '%s' overrun its %u bytes",
			       record->event->name, record->size);
}

static void put_if(struct pm_buffer *out, bool present, uint64_t value, bool swap)
{
	if (present)
		pm_buffer_u64(out, value, swap);
}

static void put_words(struct pm_buffer *out, struct pm_words words, bool swap)
{
	if (words.swap == swap) {
		pm_buffer_append(out, words.data, 8 * words.count);
		return;
	}
	for (size_t i = 0; i < words.count; i++)
		pm_buffer_u64(out, pm_word_at(words, i), swap);
}

static void put_head(const struct pm_sample *sample, uint64_t type, bool swap,
		     struct pm_buffer *out)
{
	put_if(out, type & PM_SAMPLE_IDENTIFIER, sample->origin.id, swap);
	put_if(out, type & PM_SAMPLE_IP, sample->ip, swap);
	if (type & PM_SAMPLE_TID) {
		pm_buffer_u32(out, sample->origin.pid, swap);
		pm_buffer_u32(out, sample->origin.tid, swap);
	}
	put_if(out, type & PM_SAMPLE_TIME, sample->origin.time, swap);
	put_if(out, type & PM_SAMPLE_ADDR, sample->addr, swap);
	put_if(out, type & PM_SAMPLE_ID, sample->origin.id, swap);
	put_if(out, type & PM_SAMPLE_STREAM_ID, sample->origin.stream_id, swap);
	if (type & PM_SAMPLE_CPU) {
		pm_buffer_u32(out, sample->origin.cpu, swap);
		pm_buffer_u32(out, 0, swap);
	}
	put_if(out, type & PM_SAMPLE_PERIOD, sample->period, swap);
}

static void put_counters(const struct pm_counters *counters, bool swap, struct pm_buffer *out)
{
	if (counters->read_format & PM_READ_GROUP) {
		pm_buffer_u64(out, counters->count, swap);
		put_if(out, counters->read_format & PM_READ_TIME_ENABLED, counters->time_enabled,
		       swap);
		put_if(out, counters->read_format & PM_READ_TIME_RUNNING, counters->time_running,
		       swap);
	}
	put_words(out, counters->words, swap);
}

static void put_branches(const struct pm_sample *sample, const struct pm_event *event, bool swap,
			 struct pm_buffer *out)
{
	pm_buffer_u64(out, pm_branch_count(sample), swap);
	put_if(out, event->attr.branch_sample_type & PM_BRANCH_HW_INDEX, sample->branch_hw_index,
	       swap);
	pm_buffer_append(out, sample->branches.data, 8 * sample->branches.count);
	if (event->layout.has_branch_counters) {
		put_words(out, sample->branch_counters, swap);
		pm_buffer_fill(out, 0,
			       8 * (pm_branch_count(sample) - sample->branch_counters.count));
	}
}

static void put_registers(const struct pm_registers *registers, bool swap, struct pm_buffer *out)
{
	pm_buffer_u64(out, registers->abi, swap);
	put_words(out, registers->values, swap);
}

static void put_user_stack(const struct pm_sample *sample, bool swap, struct pm_buffer *out)
{
	size_t room = PM_MAX(sample->user_stack_room, PM_ROUND_UP(sample->user_stack.size, 8));

	pm_buffer_u64(out, room, swap);
	pm_buffer_bytes(out, sample->user_stack);
	pm_buffer_fill(out, 0, room - sample->user_stack.size);
	put_if(out, room, sample->user_stack.size, swap);
}

struct pm_error *pm_sample_encode(const struct pm_sample *sample, const struct pm_event *event,
				  bool swap, struct pm_buffer *out)
{
	uint64_t type = event->attr.sample_type;
	size_t start = pm_record_start(out, PM_RECORD_SAMPLE, sample->misc, swap);

	put_head(sample, type, swap, out);
	if (type & PM_SAMPLE_READ)
		put_counters(&sample->counters, swap, out);
	if (type & PM_SAMPLE_CALLCHAIN) {
		pm_buffer_u64(out, sample->callchain.count, swap);
		put_words(out, sample->callchain, swap);
	}
	if (type & PM_SAMPLE_RAW) {
		size_t padded = PM_ROUND_UP(sample->raw.size + 4, 8) - 4;

		pm_buffer_u32(out, padded, swap);
		pm_buffer_bytes(out, sample->raw);
		pm_buffer_fill(out, 0, padded - sample->raw.size);
	}
	if (type & PM_SAMPLE_BRANCH_STACK)
		put_branches(sample, event, swap, out);
	if (type & PM_SAMPLE_REGS_USER)
		put_registers(&sample->user_registers, swap, out);
	if (type & PM_SAMPLE_STACK_USER)
		put_user_stack(sample, swap, out);
	put_if(out, type & WEIGHT_BITS, sample->weight, swap);
	put_if(out, type & PM_SAMPLE_DATA_SRC, sample->data_src, swap);
	put_if(out, type & PM_SAMPLE_TRANSACTION, sample->transaction, swap);
	if (type & PM_SAMPLE_REGS_INTR)
		put_registers(&sample->interrupt_registers, swap, out);
	put_if(out, type & PM_SAMPLE_PHYS_ADDR, sample->phys_addr, swap);
	put_if(out, type & PM_SAMPLE_CGROUP, sample->cgroup, swap);
	put_if(out, type & PM_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size, swap);
	put_if(out, type & PM_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size, swap);
	if (type & PM_SAMPLE_AUX) {
		pm_buffer_u64(out, sample->aux.size, swap);
		pm_buffer_bytes(out, sample->aux);
	}
	return pm_record_end(out, start, swap);
}
