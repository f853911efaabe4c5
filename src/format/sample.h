/* Sample records, decoded without copying: arrays point into the record. */
#pragma once

#include "format/record.h"

/* Call chain entries from here up say whose addresses follow. */
#define PM_CHAIN_MARKER_FIRST ((uint64_t)-4095)
#define PM_CHAIN_HYPERVISOR ((uint64_t)-32)
#define PM_CHAIN_KERNEL ((uint64_t)-128)
#define PM_CHAIN_USER ((uint64_t)-512)
#define PM_CHAIN_USER_DEFERRED ((uint64_t)-640) /* user addresses follow once it is merged */
#define PM_CHAIN_GUEST ((uint64_t)-2048)
#define PM_CHAIN_GUEST_KERNEL ((uint64_t)-2176)
#define PM_CHAIN_GUEST_USER ((uint64_t)-2560)

/* 64-bit words as they are stored. */
struct pm_words {
	const uint8_t *data;
	uint32_t count;
	bool swap;
};

PM_INLINE uint64_t pm_word_at(struct pm_words words, size_t index)
{
	return pm_load64(words.data + 8 * index, words.swap);
}

PM_INLINE struct pm_words pm_cursor_words(struct pm_cursor *cursor, uint64_t count)
{
	struct pm_bytes bytes = pm_cursor_array(cursor, count, 8);

	return (struct pm_words){bytes.data, bytes.size / 8, cursor->swap};
}

struct pm_registers {
	uint64_t abi;		/* 0: none were captured, 1: 32-bit, 2: 64-bit */
	struct pm_words values; /* one for each bit of the attr's mask */
};

struct pm_counter {
	uint64_t value, id, lost;
};

/* A read_format block. */
struct pm_counters {
	uint64_t time_enabled, time_running;
	uint32_t count;
	uint32_t read_format;
	struct pm_words words; /* from the first value on */
};

#define PM_BRANCH_WORDS 3

/* Branch flags, as on a little-endian machine: each field's lowest bit and its width. */
#define PM_BRANCH_MISPREDICTED 0, 1
#define PM_BRANCH_PREDICTED 1, 1
#define PM_BRANCH_IN_TRANSACTION 2, 1
#define PM_BRANCH_ABORT 3, 1
#define PM_BRANCH_CYCLES 4, 16
#define PM_BRANCH_TYPE 20, 4
#define PM_BRANCH_SPECULATION 24, 2
#define PM_BRANCH_NEW_TYPE 26, 4
#define PM_BRANCH_PRIVILEGE 30, 3

struct pm_branch {
	uint64_t from, to, flags;
};

/* As in pm_branch_field(branch, PM_BRANCH_CYCLES). */
PM_INLINE unsigned pm_branch_field(struct pm_branch branch, unsigned shift, unsigned width)
{
	return branch.flags >> shift & (PM_BIT(width) - 1);
}

/* Absent fields are 0 or empty, except those of the origin and the period, which is the attr's. */
struct pm_sample {
	const struct pm_event *event; /* a group member's own; the record's gives the layout */
	struct pm_origin origin;
	uint64_t ip, addr, period;
	uint16_t misc;
	struct pm_counters counters;
	struct pm_words callchain; /* leaf first, markers included */
	struct pm_bytes raw;
	uint64_t branch_hw_index;
	struct pm_words branches; /* newest first; see pm_branch_at() */
	struct pm_words branch_counters;
	struct pm_registers user_registers;
	struct pm_bytes user_stack; /* the part in use */
	uint64_t user_stack_room;   /* the bytes that the record has for it */
	uint64_t weight;	    /* as stored: see pm_sample_weight() */
	uint64_t data_src, transaction;
	struct pm_registers interrupt_registers;
	uint64_t phys_addr, cgroup, data_page_size, code_page_size;
	struct pm_bytes aux;
};

struct pm_error *pm_sample_decode(const struct pm_record *record, struct pm_sample *sample);

/* Most samples have no other fields than these. */
#define PM_SAMPLE_USUAL_FIELDS                                                                   \
	(PM_SAMPLE_IDENTIFIER | PM_SAMPLE_IP | PM_SAMPLE_TID | PM_SAMPLE_TIME | PM_SAMPLE_ADDR | \
	 PM_SAMPLE_ID | PM_SAMPLE_STREAM_ID | PM_SAMPLE_CPU | PM_SAMPLE_PERIOD |                 \
	 PM_SAMPLE_CALLCHAIN | PM_SAMPLE_RAW)

/* What follows the fixed fields. */
PM_INLINE struct pm_cursor pm_sample_tail(const struct pm_record *record)
{
	return (struct pm_cursor){record->bytes + record->event->layout.sample_head_size,
				  record->bytes + record->size, .swap = record->swap};
}

/* Sets those two members alone. Without counters they start the tail, so hot loops can stop here.
 */
PM_INLINE void pm_sample_read_chain_and_raw(struct pm_cursor *tail, uint64_t sample_type,
					    struct pm_sample *sample)
{
	sample->callchain = sample_type & PM_SAMPLE_CALLCHAIN
				    ? pm_cursor_words(tail, pm_cursor_u64(tail))
				    : (struct pm_words){0};
	sample->raw = sample_type & PM_SAMPLE_RAW ? pm_cursor_bytes(tail, pm_cursor_u32(tail))
						  : (struct pm_bytes){0};
}

/*
 * Appends a whole record in the layout of `event`, which need not be the one that the sample was
 * read with. Arrays may have either byte order, but for the branches, which must have `swap`'s.
 */
struct pm_error *pm_sample_encode(const struct pm_sample *sample, const struct pm_event *event,
				  bool swap, struct pm_buffer *out);

/* Reads a read_format block, as in a sample or after the task of a READ record. */
struct pm_counters pm_counters_decode(struct pm_cursor *cursor, uint64_t read_format);

/* The id is 0 if the format has none. */
struct pm_counter pm_counter_at(const struct pm_counters *counters, size_t index);

/* The index in `words` of a counter's value. */
size_t pm_counter_value_index(const struct pm_counters *counters, size_t index);

/* Turns the flags that a big-endian machine stored into the usual form. */
uint64_t pm_branch_flags_from_big_endian(uint64_t stored);

PM_INLINE size_t pm_branch_count(const struct pm_sample *sample)
{
	return sample->branches.count / PM_BRANCH_WORDS;
}

PM_INLINE struct pm_branch pm_branch_at(const struct pm_sample *sample, size_t index)
{
	struct pm_words words = sample->branches;
	uint64_t flags = pm_word_at(words, PM_BRANCH_WORDS * index + 2);

	return (struct pm_branch){
		.from = pm_word_at(words, PM_BRANCH_WORDS * index),
		.to = pm_word_at(words, PM_BRANCH_WORDS * index + 1),
		.flags = words.swap != PM_HOST_IS_BIG_ENDIAN
				 ? pm_branch_flags_from_big_endian(flags)
				 : flags,
	};
}

/* With WEIGHT_STRUCT, bits 32 to 47 and 48 to 63 of the stored word are two more latencies. */
PM_INLINE uint64_t pm_sample_weight(const struct pm_sample *sample)
{
	return pm_event_has(sample->event, PM_SAMPLE_WEIGHT_STRUCT) ? (uint32_t)sample->weight
								    : sample->weight;
}

/* Reads the register with this bit in the attr's mask. False if it was not captured. */
PM_INLINE bool pm_register_value(const struct pm_registers *registers, uint64_t mask, unsigned bit,
				 uint64_t *value)
{
	if (!registers->values.count || !(mask & PM_BIT(bit)))
		return false;
	*value = pm_word_at(registers->values, __builtin_popcountll(mask & (PM_BIT(bit) - 1)));
	return true;
}
