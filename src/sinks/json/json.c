/* The sink: each event's keys are made once, workers write the samples, and commits join them. */
#include "base/intern.h"
#include "sinks/json/samples.h"

struct json_sink {
	struct pm_text_sink text;
	enum pm_json_dialect dialect;
	PM_VECTOR(struct pm_json_event) events;
	struct pm_arena arena;
	bool has_cpu;
	uint64_t samples; /* committed */
};

static struct json_sink *json_of(const struct pm_sink *sink)
{
	return PM_CONTAINER_OF(sink, struct json_sink, text.sink);
}

static struct pm_error *begin(struct pm_sink *sink, const struct pm_run *run)
{
	struct json_sink *json = json_of(sink);
	PM_AUTO(pm_buffer_free) struct pm_buffer headers = {0};

	PM_TRY(pm_text_sink_begin(&json->text, run));
	if (json->dialect == PM_JSON_DOCUMENT)
		pm_json_put_headers(run->reader, &headers);
	return pm_text_sink_drain(&json->text, &headers);
}

/* Keeps a JSON string with text before and after it. */
static struct pm_error *keep(struct json_sink *json, const char *before, struct pm_bytes string,
			     const char *after, struct pm_bytes *kept)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer text = {0};

	pm_buffer_text(&text, before);
	pm_buffer_json_string(&text, string);
	pm_buffer_text(&text, after);
	PM_TRY(pm_buffer_check(&text));
	kept->size = text.size;
	PM_TRY_ALLOC(kept->data = (uint8_t *)pm_arena_copy(&json->arena, pm_buffer_view(&text)));
	return NULL;
}

/* The field's name, with "field_" before it as often as it takes to be new. NULL is no memory. */
static const struct pm_atom *claim_key(struct pm_interner *taken, const char *name)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer candidate = {0};
	size_t prefixes = 0;

	do {
		candidate.size = 0;
		for (size_t i = 0; i < prefixes; i++)
			pm_buffer_text(&candidate, "field_");
		pm_buffer_escaped(&candidate, pm_bytes_of(name));
		if (candidate.failed)
			return NULL;
		prefixes++;
	} while (pm_interner_find(taken, pm_buffer_view(&candidate)));
	return pm_intern(taken, pm_buffer_view(&candidate));
}

static struct pm_error *make_keys(struct json_sink *json, const struct pm_tracepoint *tracepoint,
				  struct pm_bytes *keys)
{
	static const char *const sample_keys[] = {"timestamp", "pid",  "tid",
						  "cpu",       "comm", "callchain"};
	PM_AUTO(pm_interner_free) struct pm_interner taken = {0};
	bool is_document = json->dialect == PM_JSON_DOCUMENT;

	for (size_t i = 0; is_document && i < PM_COUNT_OF(sample_keys); i++)
		PM_TRY_ALLOC(pm_intern(&taken, pm_bytes_of(sample_keys[i])));
	for (size_t i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const char *before = is_document		    ? ",\n\t\t\t"
				     : i > tracepoint->common_count ? ","
								    : "";
		const struct pm_atom *key = claim_key(&taken, tracepoint->fields[i].name);

		PM_TRY_ALLOC(key);
		PM_TRY(keep(json, before, pm_atom_bytes(key), is_document ? ": " : ":", &keys[i]));
	}
	return NULL;
}

static struct pm_error *add_event(struct pm_sink *sink, const struct pm_event *event)
{
	struct json_sink *json = json_of(sink);
	const struct pm_tracepoint *tracepoint = event->tracepoint;
	struct pm_json_event added = {0};

	json->has_cpu |= pm_event_has(event, PM_SAMPLE_CPU);
	PM_TRY(keep(json, ",\"event\":", pm_bytes_of(event->name), "", &added.name));
	if (tracepoint) {
		added.keys =
			pm_arena_alloc(&json->arena, tracepoint->field_count * sizeof(*added.keys));
		PM_TRY_ALLOC(added.keys);
		PM_TRY(make_keys(json, tracepoint, added.keys));
		if (json->dialect == PM_JSON_DOCUMENT)
			PM_TRY(pm_trace_compile(&json->text.trace_compiler, tracepoint,
						&added.trace));
	}
	PM_TRY_ALLOC(pm_vector_push(&json->events, added));
	return NULL;
}

static struct pm_error *process(struct pm_sink *sink, const struct pm_batch *batch, unsigned worker,
				unsigned slot)
{
	struct json_sink *json = json_of(sink);
	struct pm_json_writer writer = {
		.worker = &json->text.workers[worker],
		.out = &json->text.slots[slot].text,
		.has_cpu = json->has_cpu,
		.has_inlines = !pm_symbols_options(json->text.symbols)->no_inline,
	};
	size_t samples = 0;

	for (size_t i = 0; i < batch->records.count; i++) {
		struct pm_sample sample;

		if (batch->records.items[i].type != PM_RECORD_SAMPLE)
			continue;
		PM_TRY(pm_sample_decode(&batch->records.items[i], &sample));
		PM_TRY((json->dialect == PM_JSON_DOCUMENT ? pm_json_put_member : pm_json_put_line)(
			&writer, &json->events.items[sample.event->index], &sample,
			batch->contexts[i]));
		samples++;
	}
	json->text.slots[slot].samples = samples;
	PM_TRY(pm_buffer_check(&writer.worker->scratch));
	return pm_buffer_check(writer.out);
}

static struct pm_error *commit(struct pm_sink *sink, const struct pm_batch *batch PM_UNUSED,
			       unsigned slot)
{
	struct json_sink *json = json_of(sink);
	struct pm_text_slot *done = &json->text.slots[slot];
	bool drops_comma = json->dialect == PM_JSON_DOCUMENT && !json->samples && done->samples;

	if (drops_comma)
		memmove(done->text.data, done->text.data + 1, --done->text.size);
	json->samples += done->samples;
	return pm_text_sink_drain(&json->text, &done->text);
}

static struct pm_error *finish(struct pm_sink *sink)
{
	struct json_sink *json = json_of(sink);
	PM_AUTO(pm_buffer_free) struct pm_buffer end = {0};

	if (json->dialect == PM_JSON_DOCUMENT)
		pm_buffer_text(&end, "\n\t]\n}\n");
	PM_TRY(pm_text_sink_drain(&json->text, &end));
	return pm_text_sink_finish(sink);
}

static void destroy(struct pm_sink *sink)
{
	struct json_sink *json = json_of(sink);

	pm_vector_free(&json->events);
	pm_arena_free(&json->arena);
	pm_text_sink_free(&json->text);
	free(json);
}

struct pm_error *pm_json_sink_create(enum pm_json_dialect dialect, const char *path,
				     enum pm_existing existing, struct pm_symbols *symbols,
				     struct pm_sink **ret)
{
	static const struct pm_sink_ops ops = {.begin = begin,
					       .add_event = add_event,
					       .process = process,
					       .commit = commit,
					       .slot_size = pm_text_sink_slot_size,
					       .end = pm_text_sink_end,
					       .finish = finish,
					       .publish = pm_text_sink_publish,
					       .destroy = destroy};
	struct json_sink *json = calloc(1, sizeof(*json));

	PM_TRY_ALLOC(json);
	json->text.sink = (struct pm_sink){.ops = &ops, .needs = PM_TEXT_NEEDS | PM_NEED_MAPS};
	json->text.symbols = symbols;
	json->dialect = dialect;
	PM_AUTO(pm_sink_destroyp) struct pm_sink *sink = &json->text.sink;
	PM_TRY(pm_output_open(path, existing, &json->text.output));
	*ret = PM_TAKE(sink);
	return NULL;
}

struct pm_json_totals pm_json_sink_totals(const struct pm_sink *sink)
{
	return (struct pm_json_totals){json_of(sink)->samples, json_of(sink)->text.bytes_written};
}
