/* The text that declares a trace. Everything from the recording is quoted or made an identifier. */
#pragma once

#include "base/intern.h"
#include "format/header.h"

#define PM_CTF_UUID_SIZE 16

struct pm_ctf_metadata {
	struct pm_buffer text;
	bool ascii;
	const char *other_byte_order;
	struct pm_interner field_names; /* of the class being declared, as readers show them */
};

struct pm_ctf_integer {
	uint8_t size; /* in bytes */
	bool is_signed;
	bool is_hex;
	bool other_byte_order; /* than the trace's */
};

/* The trace, its clock and the packet layout, in the recording's byte order. `clock` is optional.
 */
void pm_ctf_declare_trace(struct pm_ctf_metadata *metadata, const struct pm_header *header,
			  const uint8_t *uuid, const struct pm_clock_data *clock);

void pm_ctf_begin_class(struct pm_ctf_metadata *metadata, uint32_t id, const char *name);
void pm_ctf_end_class(struct pm_ctf_metadata *metadata);

/* A field gets another name if readers cannot take this one, or the class has it already. */
void pm_ctf_declare_string(struct pm_ctf_metadata *metadata, const char *name);
void pm_ctf_declare_integer(struct pm_ctf_metadata *metadata, const char *name,
			    struct pm_ctf_integer type);
void pm_ctf_declare_array(struct pm_ctf_metadata *metadata, const char *name,
			  struct pm_ctf_integer type, size_t count);

/* A 32-bit count, named `count_name` or else NAME_size, and that many items. */
void pm_ctf_declare_sequence(struct pm_ctf_metadata *metadata, const char *name,
			     const char *count_name, struct pm_ctf_integer type);

/* The same for items of three 64-bit words: from, to and flags. */
void pm_ctf_declare_branches(struct pm_ctf_metadata *metadata, const char *name);

void pm_ctf_metadata_free(struct pm_ctf_metadata *metadata);
