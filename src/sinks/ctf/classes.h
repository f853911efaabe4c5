/*
 * Event classes. Declaring a class compiles the steps that write its events, so the two cannot
 * disagree. The trace has the recording's byte order and integer sizes, so most steps are copies.
 */
#pragma once

#include "base/escape.h"
#include "format/sample.h"
#include "sinks/ctf/metadata.h"

/* The classes that --all adds, in the order of their ids. */
enum pm_ctf_sideband {
	PM_CTF_COMM,
	PM_CTF_EXIT,
	PM_CTF_FORK,
	PM_CTF_MMAP,
	PM_CTF_MMAP2,
	PM_CTF_SWITCH,
	PM_CTF_SIDEBAND_COUNT,
};

struct pm_ctf_class {
	uint32_t id;
	PM_VECTOR(struct pm_ctf_step) steps;
	size_t fixed_size;    /* the most bytes that an event takes beyond those below */
	size_t size_per_byte; /* and the most for each byte of its record */
};

struct pm_error *pm_ctf_class_compile(const struct pm_event *event, uint32_t id,
				      struct pm_ctf_metadata *metadata, bool swap,
				      struct pm_ctf_class *compiled);

struct pm_error *pm_ctf_put_sample(const struct pm_ctf_class *compiled,
				   const struct pm_record *record, uint64_t time, bool ascii,
				   struct pm_buffer *out);

/* PM_CTF_SIDEBAND_COUNT for a type that has no class. */
enum pm_ctf_sideband pm_ctf_sideband_of(uint32_t record_type);

void pm_ctf_declare_sideband(struct pm_ctf_metadata *metadata, uint32_t first_id);
struct pm_error *pm_ctf_put_sideband(const struct pm_record *record, uint32_t first_id,
				     uint64_t time, bool ascii, struct pm_buffer *out);

/* What both kinds of event are made of. Each writes at `out` and returns the end. */
#define PM_CTF_EVENT_HEADER_SIZE 12

PM_INLINE uint8_t *pm_ctf_put32(uint8_t *out, uint32_t value, bool swap)
{
	pm_store32(out, value, swap);
	return out + 4;
}

PM_INLINE uint8_t *pm_ctf_put64(uint8_t *out, uint64_t value, bool swap)
{
	pm_store64(out, value, swap);
	return out + 8;
}

PM_INLINE uint8_t *pm_ctf_put_event_header(uint8_t *out, uint32_t id, uint64_t time, bool swap)
{
	return pm_ctf_put64(pm_ctf_put32(out, id, swap), time, swap);
}

PM_INLINE uint8_t *pm_ctf_put_string(uint8_t *out, struct pm_bytes text, bool ascii)
{
	out = pm_put_escaped(out, text, ascii);
	*out = '\0';
	return out + 1;
}
