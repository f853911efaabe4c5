#include "sinks/ctf/classes.h"

#define U32 ((struct pm_ctf_integer){.size = 4})
#define S32 ((struct pm_ctf_integer){.size = 4, .is_signed = true})
#define U64 ((struct pm_ctf_integer){.size = 8})
#define HEX32 ((struct pm_ctf_integer){.size = 4, .is_hex = true})
#define HEX64 ((struct pm_ctf_integer){.size = 8, .is_hex = true})
#define IN_SAMPLE(member) offsetof(struct pm_sample, member)

enum step_kind {
	STEP_WORD,  /* a 64-bit member of the sample */
	STEP_TASK,  /* the tid and the pid */
	STEP_WORDS, /* a member that is a list of words */
	STEP_CONSTANT,
	STEP_WEIGHTS, /* the three parts of WEIGHT_STRUCT */
	STEP_BRANCHES,
	STEP_RAW_COPY, /* fixed tracepoint fields that lie side by side */
	STEP_RAW_TEXT,
	STEP_RAW_SEQUENCE,
	STEP_RAW_WORDS, /* all of the raw data */
};

struct pm_ctf_step {
	enum step_kind kind;
	uint32_t offset, size;
	union {
		const struct pm_field *field;
		uint64_t constant;
		size_t stored_at; /* where a record has the word or the task, if that is fixed */
	};
};

struct compiler {
	const struct pm_event *event;
	struct pm_ctf_metadata *metadata;
	struct pm_ctf_class *compiled;
	bool swap;
	bool failed;
};

static void add_step(struct compiler *compiler, struct pm_ctf_step step, size_t fixed_size,
		     size_t size_per_byte)
{
	compiler->failed |= !pm_vector_push(&compiler->compiled->steps, step);
	compiler->compiled->fixed_size += fixed_size;
	compiler->compiled->size_per_byte += size_per_byte;
}

static size_t stored_offset(const struct pm_layout *layout, size_t member)
{
	switch (member) {
	case IN_SAMPLE(ip):
		return layout->ip;
	case IN_SAMPLE(addr):
		return layout->addr;
	case IN_SAMPLE(period):
		return layout->period;
	case IN_SAMPLE(origin.id):
		return layout->sample.id;
	case IN_SAMPLE(origin.stream_id):
		return layout->sample.stream_id;
	default:
		return 0;
	}
}

static void add_word(struct compiler *compiler, uint64_t sample_bits, const char *name,
		     struct pm_ctf_integer type, size_t member)
{
	if (!pm_event_has(compiler->event, sample_bits))
		return;
	pm_ctf_declare_integer(compiler->metadata, name, type);
	add_step(compiler,
		 (struct pm_ctf_step){STEP_WORD, .offset = member,
				      .stored_at = stored_offset(&compiler->event->layout, member)},
		 8, 0);
}

static void add_words(struct compiler *compiler, uint64_t sample_bits, const char *name,
		      size_t member)
{
	if (!pm_event_has(compiler->event, sample_bits))
		return;
	pm_ctf_declare_sequence(compiler->metadata, name, NULL, HEX64);
	add_step(compiler, (struct pm_ctf_step){STEP_WORDS, .offset = member}, 4, 1);
}

static void add_perf_fields(struct compiler *compiler)
{
	add_word(compiler, PM_SAMPLE_IP, "perf_ip", HEX64, IN_SAMPLE(ip));
	if (pm_event_has(compiler->event, PM_SAMPLE_TID)) {
		pm_ctf_declare_integer(compiler->metadata, "perf_tid", S32);
		pm_ctf_declare_integer(compiler->metadata, "perf_pid", S32);
		add_step(compiler,
			 (struct pm_ctf_step){STEP_TASK,
					      .stored_at = compiler->event->layout.sample.tid},
			 8, 0);
	}
	add_word(compiler, PM_SAMPLE_ID | PM_SAMPLE_IDENTIFIER, "perf_id", U64,
		 IN_SAMPLE(origin.id));
	add_word(compiler, PM_SAMPLE_STREAM_ID, "perf_stream_id", U64, IN_SAMPLE(origin.stream_id));
	add_word(compiler, PM_SAMPLE_PERIOD, "perf_period", U64, IN_SAMPLE(period));
	add_word(compiler, PM_SAMPLE_WEIGHT, "perf_weight", U64, IN_SAMPLE(weight));
	add_word(compiler, PM_SAMPLE_DATA_SRC, "perf_data_src", U64, IN_SAMPLE(data_src));
	add_word(compiler, PM_SAMPLE_TRANSACTION, "perf_transaction", U64, IN_SAMPLE(transaction));
	add_words(compiler, PM_SAMPLE_CALLCHAIN, "perf_callchain", IN_SAMPLE(callchain));
}

static void add_tracepoint_field(struct compiler *compiler, const struct pm_field *field)
{
	struct pm_ctf_class *compiled = compiler->compiled;
	struct pm_ctf_integer type = {field->element_size, field->is_signed, field->is_address,
				      .other_byte_order = field->swap != compiler->swap};

	if (field->is_text) {
		pm_ctf_declare_string(compiler->metadata, field->name);
		add_step(compiler, (struct pm_ctf_step){STEP_RAW_TEXT, .field = field}, 1,
			 PM_ESCAPE_GROWTH);
		return;
	}
	if (field->place != PM_FIELD_FIXED) {
		pm_ctf_declare_sequence(compiler->metadata, field->name, NULL, type);
		add_step(compiler, (struct pm_ctf_step){STEP_RAW_SEQUENCE, .field = field}, 4, 1);
		return;
	}
	pm_ctf_declare_array(compiler->metadata, field->name, type,
			     field->is_array ? field->size / field->element_size : 0);
	struct pm_ctf_step *last = compiled->steps.count ? pm_vector_last(&compiled->steps) : NULL;
	if (last && last->kind == STEP_RAW_COPY && last->offset + last->size == field->offset) {
		last->size += field->size;
		compiled->fixed_size += field->size;
	} else {
		add_step(compiler,
			 (struct pm_ctf_step){STEP_RAW_COPY, .offset = field->offset,
					      .size = field->size},
			 field->size, 0);
	}
}

static void add_raw_fields(struct compiler *compiler)
{
	const struct pm_event *event = compiler->event;

	if (!pm_event_has(event, PM_SAMPLE_RAW))
		return;
	if (event->tracepoint) {
		for (size_t i = 0; i < event->tracepoint->field_count; i++)
			add_tracepoint_field(compiler, &event->tracepoint->fields[i]);
	} else if (event->attr.type == PM_TYPE_TRACEPOINT ||
		   pm_event_is_software(event, PM_SOFTWARE_BPF_OUTPUT)) {
		/* A tracepoint has no format if the recorder was killed. Its bytes are still of
		 * use. */
		pm_ctf_declare_sequence(compiler->metadata, "raw_data", "raw_len", HEX32);
		add_step(compiler, (struct pm_ctf_step){.kind = STEP_RAW_WORDS}, 4, 1);
	}
}

static void add_registers(struct compiler *compiler, uint64_t sample_bit, const char *mask_name,
			  uint64_t mask, const char *name, size_t member)
{
	if (!pm_event_has(compiler->event, sample_bit))
		return;
	pm_ctf_declare_integer(compiler->metadata, mask_name, HEX64);
	add_step(compiler, (struct pm_ctf_step){STEP_CONSTANT, .constant = mask}, 8, 0);
	add_words(compiler, sample_bit, name, member);
}

/* What perf leaves out comes last, so that the fields before it read as in perf's trace. */
static void add_more_fields(struct compiler *compiler)
{
	const struct pm_event *event = compiler->event;

	add_word(compiler, PM_SAMPLE_ADDR, "perf_addr", HEX64, IN_SAMPLE(addr));
	add_word(compiler, PM_SAMPLE_PHYS_ADDR, "perf_phys_addr", HEX64, IN_SAMPLE(phys_addr));
	/* A counter's difference is what its event is for, even if the period was not sampled. */
	if (!pm_event_has(event, PM_SAMPLE_PERIOD))
		add_word(compiler, PM_SAMPLE_READ, "perf_period", U64, IN_SAMPLE(period));
	if (pm_event_has(event, PM_SAMPLE_WEIGHT_STRUCT)) {
		pm_ctf_declare_integer(compiler->metadata, "perf_weight", U64);
		pm_ctf_declare_integer(compiler->metadata, "perf_weight2", U32);
		pm_ctf_declare_integer(compiler->metadata, "perf_weight3", U32);
		add_step(compiler, (struct pm_ctf_step){.kind = STEP_WEIGHTS}, 16, 0);
	}
	if (pm_event_has(event, PM_SAMPLE_BRANCH_STACK)) {
		pm_ctf_declare_branches(compiler->metadata, "perf_branch_stack");
		add_step(compiler, (struct pm_ctf_step){.kind = STEP_BRANCHES}, 4, 1);
	}
	add_registers(compiler, PM_SAMPLE_REGS_USER, "perf_user_regs_mask",
		      event->attr.sample_regs_user, "perf_user_regs",
		      IN_SAMPLE(user_registers.values));
	add_registers(compiler, PM_SAMPLE_REGS_INTR, "perf_intr_regs_mask",
		      event->attr.sample_regs_intr, "perf_intr_regs",
		      IN_SAMPLE(interrupt_registers.values));
	add_word(compiler, PM_SAMPLE_CGROUP, "perf_cgroup", U64, IN_SAMPLE(cgroup));
	add_word(compiler, PM_SAMPLE_DATA_PAGE_SIZE, "perf_data_page_size", U64,
		 IN_SAMPLE(data_page_size));
	add_word(compiler, PM_SAMPLE_CODE_PAGE_SIZE, "perf_code_page_size", U64,
		 IN_SAMPLE(code_page_size));
}

struct pm_error *pm_ctf_class_compile(const struct pm_event *event, uint32_t id,
				      struct pm_ctf_metadata *metadata, bool swap,
				      struct pm_ctf_class *compiled)
{
	struct compiler compiler = {event, metadata, compiled, .swap = swap};

	*compiled = (struct pm_ctf_class){.id = id, .fixed_size = PM_CTF_EVENT_HEADER_SIZE};
	pm_ctf_begin_class(metadata, id, event->name);
	add_perf_fields(&compiler);
	add_raw_fields(&compiler);
	add_more_fields(&compiler);
	pm_ctf_end_class(metadata);
	return compiler.failed ? pm_error_no_memory() : NULL;
}

PM_INLINE uint8_t *put_sequence(uint8_t *out, const uint8_t *items, size_t count, size_t item_size,
				bool swap)
{
	out = pm_ctf_put32(out, count, swap);
	return count ? mempcpy(out, items, count * item_size) : out;
}

/* Fields that the sample is too short for are zero. */
PM_INLINE uint8_t *put_raw_copy(uint8_t *out, const struct pm_ctf_step *step, struct pm_bytes raw)
{
	if (PM_LIKELY(raw.size && step->offset + step->size <= raw.size))
		return mempcpy(out, raw.data + step->offset, step->size);
	memset(out, 0, step->size);
	if (raw.size && step->offset < raw.size)
		memcpy(out, raw.data + step->offset, raw.size - step->offset);
	return out + step->size;
}

static uint8_t *put_branches(uint8_t *out, const struct pm_sample *sample, bool swap)
{
	if (swap == PM_HOST_IS_BIG_ENDIAN)
		return put_sequence(out, sample->branches.data, pm_branch_count(sample),
				    8 * PM_BRANCH_WORDS, swap);
	/* The flags get the numbering that they have on other machines. */
	out = pm_ctf_put32(out, pm_branch_count(sample), swap);
	for (size_t i = 0; i < pm_branch_count(sample); i++) {
		struct pm_branch branch = pm_branch_at(sample, i);

		out = pm_ctf_put64(
			pm_ctf_put64(pm_ctf_put64(out, branch.from, swap), branch.to, swap),
			branch.flags, swap);
	}
	return out;
}

PM_INLINE uint8_t *put_raw_step(uint8_t *out, const struct pm_ctf_step *step, struct pm_bytes raw,
				bool ascii, bool swap)
{
	if (step->kind == STEP_RAW_COPY)
		return put_raw_copy(out, step, raw);
	if (step->kind == STEP_RAW_WORDS)
		return put_sequence(out, raw.data, raw.size / 4, 4, swap);
	struct pm_bytes bytes = pm_field_bytes(step->field, raw);
	if (step->kind == STEP_RAW_TEXT)
		return pm_ctf_put_string(out, pm_bytes_text(bytes.data, bytes.size), ascii);
	return put_sequence(out, bytes.data, bytes.size / step->field->element_size,
			    step->field->element_size, swap);
}

static uint8_t *put_step(uint8_t *out, const struct pm_ctf_step *step,
			 const struct pm_sample *sample, bool ascii, bool swap)
{
	const struct pm_words *words;

	switch (step->kind) {
	case STEP_WORD:
		return pm_ctf_put64(out, pm_load64((const char *)sample + step->offset, false),
				    swap);
	case STEP_TASK:
		return pm_ctf_put32(pm_ctf_put32(out, sample->origin.tid, swap), sample->origin.pid,
				    swap);
	case STEP_WORDS:
		words = (const void *)((const char *)sample + step->offset);
		return put_sequence(out, words->data, words->count, 8, swap);
	case STEP_CONSTANT:
		return pm_ctf_put64(out, step->constant, swap);
	case STEP_WEIGHTS:
		out = pm_ctf_put64(out, (uint32_t)sample->weight, swap);
		return pm_ctf_put32(pm_ctf_put32(out, (uint16_t)(sample->weight >> 32), swap),
				    sample->weight >> 48, swap);
	case STEP_BRANCHES:
		return put_branches(out, sample, swap);
	default:
		return put_raw_step(out, step, sample->raw, ascii, swap);
	}
}

/* The usual events have only fixed words, a chain and raw data, and need no full decoding. */
PM_INLINE bool decode_usual(const struct pm_record *record, struct pm_sample *sample)
{
	const struct pm_event *event = record->event;
	struct pm_cursor tail = pm_sample_tail(record);

	if (pm_event_has(event, ~(uint64_t)PM_SAMPLE_USUAL_FIELDS))
		return false;
	pm_sample_read_chain_and_raw(&tail, event->attr.sample_type, sample);
	return !tail.overrun;
}

PM_INLINE uint8_t *put_usual_step(uint8_t *out, const struct pm_ctf_step *step,
				  const uint8_t *record, const struct pm_sample *sample, bool ascii,
				  bool swap)
{
	if (PM_LIKELY(step->kind == STEP_WORD))
		return mempcpy(out, record + step->stored_at, 8);
	if (step->kind == STEP_TASK)
		return mempcpy(mempcpy(out, record + step->stored_at + 4, 4),
			       record + step->stored_at, 4);
	if (step->kind == STEP_WORDS)
		return put_sequence(out, sample->callchain.data, sample->callchain.count, 8, swap);
	return put_raw_step(out, step, sample->raw, ascii, swap);
}

static struct pm_error *put_unusual(const struct pm_ctf_class *compiled,
				    const struct pm_record *record, bool ascii, uint8_t *out,
				    struct pm_buffer *buffer)
{
	struct pm_sample sample;

	PM_TRY(pm_sample_decode(record, &sample));
	pm_vector_each(step, &compiled->steps)
		out = put_step(out, step, &sample, ascii, record->swap);
	pm_buffer_advance(buffer, out);
	return NULL;
}

PM_INLINE struct pm_error *put_sample(const struct pm_ctf_class *compiled,
				      const struct pm_record *stored, uint64_t time, bool ascii,
				      bool swap, struct pm_buffer *buffer)
{
	uint8_t *out = pm_buffer_reserve(buffer, compiled->fixed_size +
							 compiled->size_per_byte * stored->size);
	const struct pm_ctf_step *steps = compiled->steps.items;
	const struct pm_record record = {stored->bytes, stored->event, .type = PM_RECORD_SAMPLE,
					 .size = stored->size, .swap = swap};
	struct pm_sample sample;

	PM_TRY_ALLOC(out);
	out = pm_ctf_put_event_header(out, compiled->id, time, swap);
	if (PM_UNLIKELY(!decode_usual(&record, &sample)))
		return put_unusual(compiled, stored, ascii, out, buffer);
	for (size_t i = 0, count = compiled->steps.count; i < count; i++)
		out = put_usual_step(out, &steps[i], record.bytes, &sample, ascii, swap);
	pm_buffer_advance(buffer, out);
	return NULL;
}

struct pm_error *pm_ctf_put_sample(const struct pm_ctf_class *compiled,
				   const struct pm_record *record, uint64_t time, bool ascii,
				   struct pm_buffer *out)
{
	return record->swap ? put_sample(compiled, record, time, ascii, true, out)
			    : put_sample(compiled, record, time, ascii, false, out);
}
