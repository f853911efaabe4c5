#include "itrace/pt/stream.h"
#include "itrace/pt/walker.h"

#define MODE_EXEC_WIDTH 3
#define MODE_TSX_IN_TRANSACTION 1
#define MODE_TSX_ABORT 2
#define PIP_NON_ROOT 1

static void mark_value(struct pm_pt_walker *walker, enum pm_pt_mark_kind kind, uint64_t value)
{
	pm_pt_mark(walker, (struct pm_pt_mark){.kind = kind, .value = value});
}

static void mark_branch(struct pm_pt_walker *walker, uint64_t from, uint64_t to, unsigned flow)
{
	pm_pt_mark(walker, (struct pm_pt_mark){.kind = PM_PT_MARK_BRANCH,
					       .ip = from,
					       .value = to,
					       .flow = PM_FLOW_BRANCH | flow});
}

static struct pm_pt_mark sample_of(enum pm_trace_event event, uint32_t head, uint64_t value)
{
	return (struct pm_pt_mark){
		.kind = PM_PT_MARK_SAMPLE, .event = event, .head = head, .value = value};
}

static struct pm_pt_mark synthesized(enum pm_synthesized_kind kind, uint32_t head, uint64_t value)
{
	return sample_of(PM_TRACE_SYNTHESIZED + kind, head, value);
}

static void mark_at(struct pm_pt_walker *walker, struct pm_pt_mark mark, uint64_t ip)
{
	mark.ip = ip;
	pm_pt_mark(walker, mark);
}

/* In quick mode, each address in the trace is an instruction sample. */
static void mark_address(struct pm_pt_walker *walker, uint64_t ip)
{
	if (ip && walker->setup->trace->options->quickness)
		mark_at(walker, sample_of(PM_TRACE_INSTRUCTIONS, 0, 0), ip);
}

static enum pm_pt_mode announced_mode(const struct pm_pt_walker *walker)
{
	return walker->next_is_guest ? PM_PT_MODE_GUEST : walker->next_mode;
}

static void set_view(struct pm_pt_walker *walker, enum pm_pt_mode mode)
{
	pm_pt_paths_set_view(walker->paths, walker->chunk->stays.items[walker->stay]->context,
			     mode);
}

static void enter_stay(struct pm_pt_walker *walker, size_t index)
{
	const pm_stays *stays = &walker->chunk->stays;
	const struct pm_trace *trace = walker->setup->trace;

	walker->stay = index;
	walker->next_stay_tsc = UINT64_MAX;
	if (index + 1 < stays->count && !trace->timeless)
		walker->next_stay_tsc = pm_pt_ns_to_ticks(
			&trace->info, stays->items[index + 1]->since - trace->info.time_zero);
	set_view(walker, walker->paths->mode);
	mark_value(walker, PM_PT_MARK_TASK, index);
}

/* Moves on to the task that ran at this time. */
static void follow_stays(struct pm_pt_walker *walker, uint64_t time)
{
	while (time >= walker->next_stay_tsc && walker->stay + 1 < walker->chunk->stays.count)
		enter_stay(walker, walker->stay + 1);
}

static void add_timing(struct pm_pt_walker *walker)
{
	struct pm_pt_chunk *chunk = walker->chunk;
	struct pm_pt_timing timing = {pm_pt_point_of(chunk, &walker->place), walker->clock.now};

	if (!walker->setup->needs_clock)
		return;
	chunk->failed |= !pm_vector_push(&chunk->timings, timing);
	follow_stays(walker, timing.time);
}

void pm_pt_mark_estimate(struct pm_pt_walker *walker)
{
	struct pm_pt_chunk *chunk = walker->chunk;
	uint32_t timed =
		chunk->timings.count ? pm_vector_last(&chunk->timings)->point.instructions : 0;
	uint64_t time = pm_pt_clock_estimate(&walker->clock, walker->place.instructions - timed);

	if (!walker->setup->needs_clock)
		return;
	mark_value(walker, PM_PT_MARK_ESTIMATE, time);
	chunk->last_time = PM_MAX(chunk->last_time, time);
	follow_stays(walker, time);
}

static void set_transaction(struct pm_pt_walker *walker, bool is_open)
{
	if (walker->in_transaction != is_open)
		mark_value(walker, PM_PT_MARK_TRANSACTION, is_open);
	walker->in_transaction = is_open;
}

static void unbind(struct pm_pt_walker *walker)
{
	walker->bound_count = 0;
	walker->fup_stands_alone = walker->aborts = false;
}

void pm_pt_fail(struct pm_pt_walker *walker, enum pm_trace_fault fault, uint64_t ip)
{
	pm_pt_mark_estimate(walker);
	pm_pt_mark(walker, (struct pm_pt_mark){.kind = PM_PT_MARK_ERROR, .ip = ip, .head = fault});
	walker->state = PM_PT_OFF;
	/* Calls and returns will be missed, so these would lead to wrong places. */
	memset(walker->returns, 0, sizeof(walker->returns));
}

static void arrive(struct pm_pt_walker *walker, uint64_t ip)
{
	if (walker->paths->mode != announced_mode(walker))
		set_view(walker, announced_mode(walker));
	walker->place.ip = ip;
	walker->state = ip ? PM_PT_TRACING : PM_PT_OFF;
}

static void begin_trace(struct pm_pt_walker *walker, uint64_t ip)
{
	arrive(walker, ip);
	if (!ip)
		return;
	if (ip < walker->setup->trace->kernel_start)
		pm_pt_mark_estimate(walker);
	if (walker->setup->walks_code && !pm_pt_require_block(walker, ip))
		return;
	mark_branch(walker, 0, ip,
		    PM_FLOW_TRACE_BEGIN | (walker->in_transaction ? PM_FLOW_IN_TX : 0));
	mark_address(walker, ip);
}

static void end_trace(struct pm_pt_walker *walker)
{
	walker->state = PM_PT_OFF;
	mark_value(walker, PM_PT_MARK_STOP, 0);
}

/* Fails if the walk waits for a TIP, since another packet has come. */
static void expect_no_target(struct pm_pt_walker *walker)
{
	if (walker->state == PM_PT_INTERRUPTED || walker->state == PM_PT_DEFERRED)
		pm_pt_fail(walker, PM_FAULT_MISMATCH, walker->place.ip);
}

static void end_interruption(struct pm_pt_walker *walker, uint64_t target, bool ends_trace)
{
	unsigned flow = PM_FLOW_ASYNC | PM_FLOW_CALL | PM_FLOW_INTERRUPT;

	if (walker->aborts)
		flow = PM_FLOW_TX_ABORT;
	else if (!target)
		flow = PM_FLOW_ASYNC | PM_FLOW_TRACE_END;
	flow |= ends_trace ? PM_FLOW_TRACE_END : 0;
	mark_address(walker, walker->place.ip);
	if (walker->aborts) {
		struct pm_pt_mark abort = sample_of(PM_TRACE_TRANSACTIONS, 0, 0);

		abort.flow = PM_FLOW_BRANCH | flow;
		mark_at(walker, abort, walker->place.ip);
		set_transaction(walker, false);
	}
	mark_branch(walker, walker->place.ip, target, flow);
	walker->aborts = false;
}

static void take_tip(struct pm_pt_walker *walker, uint64_t target)
{
	enum pm_pt_state state = walker->state;

	if (state == PM_PT_INTERRUPTED)
		end_interruption(walker, target, false);
	else if (state == PM_PT_DEFERRED)
		walker->place.step[-1].to = target;
	else if (state == PM_PT_TRACING && walker->setup->walks_code)
		pm_pt_step_through(walker, target, false);
	if (walker->state == PM_PT_OFF || walker->state == PM_PT_OVERFLOWED) {
		begin_trace(walker, target);
		return;
	}
	arrive(walker, target);
	mark_address(walker, target);
	if (state == PM_PT_DEFERRED)
		pm_pt_step_by_bits(walker, walker->deferred_bits);
}

static void take_disable(struct pm_pt_walker *walker, uint64_t target)
{
	if (walker->state == PM_PT_INTERRUPTED)
		end_interruption(walker, target, true);
	else if (walker->state != PM_PT_TRACING)
		expect_no_target(walker);
	else if (walker->setup->walks_code)
		pm_pt_step_through(walker, target, true);
	else if (target)
		mark_branch(walker, 0, target, PM_FLOW_TRACE_BEGIN | PM_FLOW_TRACE_END);
	end_trace(walker);
}

static void take_fup(struct pm_pt_walker *walker, uint64_t ip)
{
	bool aborts = walker->aborts, stands_alone = walker->fup_stands_alone;

	expect_no_target(walker);
	if (ip && walker->state == PM_PT_OVERFLOWED) {
		begin_trace(walker, ip);
		stands_alone = true;
	} else if (ip && walker->state == PM_PT_TRACING && walker->setup->walks_code) {
		pm_pt_step_to(walker, ip);
	} else if (ip && !walker->setup->walks_code) {
		walker->place.ip = ip;
		if (stands_alone || walker->state != PM_PT_TRACING)
			mark_address(walker, ip);
	}
	for (size_t i = 0; i < walker->bound_count; i++) {
		if (walker->bound[i].event == PM_TRACE_TRANSACTIONS)
			set_transaction(walker, walker->bound[i].value);
		mark_at(walker, walker->bound[i], ip);
	}
	unbind(walker);
	if (ip && !stands_alone && walker->state == PM_PT_TRACING) {
		walker->state = PM_PT_INTERRUPTED;
		walker->aborts = aborts;
	}
}

/* Keeps a sample for the next FUP, which has its address. */
static void bind(struct pm_pt_walker *walker, struct pm_pt_mark mark)
{
	walker->fup_stands_alone = true;
	if (walker->bound_count < PM_COUNT_OF(walker->bound))
		walker->bound[walker->bound_count++] = mark;
}

static void take_event(struct pm_pt_walker *walker, const struct pm_pt_packet *packet,
		       enum pm_synthesized_kind kind)
{
	bool tells_exactness = kind == PM_SYNTHESIZED_PTWRITE || kind == PM_SYNTHESIZED_EXSTOP;
	struct pm_pt_mark mark =
		synthesized(kind, tells_exactness && packet->has_fup, packet->value);

	if (packet->has_fup || (kind == PM_SYNTHESIZED_PWRE && walker->bound_count))
		bind(walker, mark);
	else
		mark_at(walker, mark, walker->place.ip);
}

static void take_transaction(struct pm_pt_walker *walker, uint64_t mode)
{
	bool is_open = mode & MODE_TSX_IN_TRANSACTION;

	if (walker->state != PM_PT_TRACING)
		set_transaction(walker, is_open);
	else if (mode & MODE_TSX_ABORT)
		walker->aborts = true;
	else
		bind(walker, sample_of(PM_TRACE_TRANSACTIONS, 0, is_open));
}

static void mark_bus_ratio(struct pm_pt_walker *walker, uint64_t payload, uint64_t ip)
{
	uint32_t head = payload | walker->setup->trace->info.non_turbo_ratio << 16;
	uint32_t khz = (uint8_t)payload * walker->setup->bus_khz;

	mark_at(walker, synthesized(PM_SYNTHESIZED_CBR, head, khz), ip);
}

/* Reads a packet, and applies what it says of the time, the last address and the mode. */
static struct pm_pt_packet read_packet(struct pm_pt_walker *walker)
{
	struct pm_pt_packet packet = pm_pt_packet_next(&walker->packets);

	if (packet.type != PM_PT_PAD &&
	    pm_pt_clock_apply(&walker->clock, &packet, &walker->packets))
		add_timing(walker);
	if (packet.type >= PM_PT_TIP && packet.type <= PM_PT_FUP && packet.compression)
		packet.value = walker->last_ip =
			pm_pt_address(walker->last_ip, packet.compression, packet.value);
	else if (packet.type == PM_PT_MODE_EXEC)
		walker->next_mode =
			packet.value & 1 ? PM_PT_MODE_64 : packet.value & MODE_EXEC_WIDTH;
	else if (packet.type == PM_PT_PIP)
		walker->next_is_guest = packet.value & PIP_NON_ROOT;
	return packet;
}

/* Gives the payload of the CBR among the status packets, or 0. */
static uint64_t read_status(struct pm_pt_walker *walker)
{
	uint64_t bus_ratio = 0;

	walker->last_ip = 0;
	memset(walker->returns, 0, sizeof(walker->returns));
	unbind(walker);
	for (struct pm_pt_packets ahead = walker->packets;
	     pm_pt_is_status(pm_pt_packet_next(&ahead).type);) {
		struct pm_pt_packet packet = read_packet(walker);

		if (packet.type == PM_PT_CBR)
			bus_ratio = packet.value;
		else if (packet.type == PM_PT_MODE_TSX)
			set_transaction(walker, packet.value & MODE_TSX_IN_TRANSACTION);
	}
	return bus_ratio;
}

/* The chunk before has already been through the PSB that a chunk starts with. */
static void take_psb(struct pm_pt_walker *walker, size_t offset)
{
	struct pm_pt_chunk *chunk = walker->chunk;
	struct pm_pt_status status = pm_pt_status_peek(walker->packets);
	uint64_t ip = status.is_tracing ? status.ip : 0;

	expect_no_target(walker);
	if (ip && walker->state == PM_PT_TRACING && walker->setup->walks_code)
		pm_pt_step_to(walker, ip);
	uint64_t bus_ratio = read_status(walker);

	if (offset || chunk->is_first) {
		uint64_t shown = pm_pt_stream_offset(chunk->stream, chunk->position + offset);

		mark_at(walker, synthesized(PM_SYNTHESIZED_PSB, 0, shown), status.ip);
		if (bus_ratio)
			mark_bus_ratio(walker, bus_ratio, status.ip);
		mark_address(walker, status.ip);
	}
	if (!offset)
		chunk->entry = ip;
	if (offset && walker->state != PM_PT_TRACING && walker->setup->walks_code)
		begin_trace(walker, ip);
	else
		arrive(walker, ip);
}

static void take_overflow(struct pm_pt_walker *walker)
{
	set_transaction(walker, false);
	unbind(walker);
	add_timing(walker);
	pm_pt_fail(walker, PM_FAULT_OVERFLOW, walker->place.ip);
	walker->state = PM_PT_OVERFLOWED;
}

static void skip_to_psb(struct pm_pt_walker *walker)
{
	const uint8_t *psb = pm_pt_find_psb(walker->packets.at, walker->packets.end);

	walker->packets.at = psb ? psb : walker->packets.end;
}

/* A MODE.Exec for a change of the interrupt flag has a FUP of its own right after it. */
static bool is_fup_next(struct pm_pt_packets ahead)
{
	enum pm_pt_packet_type type;

	do
		type = pm_pt_packet_next(&ahead).type;
	while (type == PM_PT_PAD);
	return type == PM_PT_FUP;
}

static void take_packet(struct pm_pt_walker *walker)
{
	size_t offset = walker->packets.at - walker->chunk->bytes.data;
	struct pm_pt_packet packet = read_packet(walker);

	switch (packet.type) {
	case PM_PT_BAD:
		pm_pt_fail(walker, PM_FAULT_BAD_PACKET, walker->place.ip);
		skip_to_psb(walker);
		break;
	case PM_PT_CUT:
		walker->packets.at = walker->packets.end;
		break;
	case PM_PT_TNT:
		expect_no_target(walker);
		if (walker->setup->walks_code)
			pm_pt_step_by_bits(walker, packet.value);
		break;
	case PM_PT_TIP:
		take_tip(walker, packet.value);
		break;
	case PM_PT_TIP_PGE:
		begin_trace(walker, packet.value);
		break;
	case PM_PT_TIP_PGD:
		take_disable(walker, packet.value);
		break;
	case PM_PT_FUP:
		take_fup(walker, packet.value);
		break;
	case PM_PT_MODE_EXEC:
		walker->fup_stands_alone |= is_fup_next(walker->packets);
		break;
	case PM_PT_MODE_TSX:
		take_transaction(walker, packet.value);
		break;
	case PM_PT_CBR:
		mark_bus_ratio(walker, packet.value, walker->place.ip);
		break;
	case PM_PT_PSB:
		take_psb(walker, offset);
		break;
	case PM_PT_OVF:
		take_overflow(walker);
		break;
	case PM_PT_STOP:
		set_transaction(walker, false);
		end_trace(walker);
		break;
	case PM_PT_PTW:
		take_event(walker, &packet, PM_SYNTHESIZED_PTWRITE);
		break;
	case PM_PT_EXSTOP:
		take_event(walker, &packet, PM_SYNTHESIZED_EXSTOP);
		break;
	case PM_PT_MWAIT:
		take_event(walker, &packet, PM_SYNTHESIZED_MWAIT);
		break;
	case PM_PT_PWRE:
		take_event(walker, &packet, PM_SYNTHESIZED_PWRE);
		break;
	case PM_PT_PWRX:
		take_event(walker, &packet, PM_SYNTHESIZED_PWRX);
		break;
	default:
		walker->fup_stands_alone |= packet.has_fup;
	}
}

static bool is_plain(const struct pm_pt_walker *walker)
{
	return walker->state == PM_PT_TRACING && walker->setup->walks_code &&
	       !walker->packets.item_size && walker->paths->mode == announced_mode(walker);
}

static void take_packets(struct pm_pt_walker *walker)
{
	const struct pm_pt_chunk *chunk = walker->chunk;
	const uint8_t *last_psb = chunk->bytes.data + chunk->last_psb;
	bool leaps = walker->setup->trace->options->quickness > 1;

	while (walker->packets.at < last_psb && !chunk->failed) {
		take_packet(walker);
		if (leaps)
			skip_to_psb(walker);
		else if (is_plain(walker))
			pm_pt_step_quickly(walker);
	}
	if (chunk->is_overlong)
		pm_pt_fail(walker, PM_FAULT_LOST, walker->place.ip);
	walker->packets.at = last_psb;
	if (last_psb < walker->packets.end)
		take_packet(walker);
}

void pm_pt_walk(struct pm_pt_chunk *chunk, struct pm_pt_paths *paths)
{
	const struct pm_pt_setup *setup = chunk->setup;
	struct pm_pt_walker walker = {
		.chunk = chunk,
		.setup = setup,
		.paths = paths,
		.packets = pm_pt_packets_of(pm_buffer_view(&chunk->bytes)),
		.state = PM_PT_OFF,
		.clock = {.info = &setup->trace->info,
			  .skimmer = &setup->skimmer,
			  .mtc_shift = setup->mtc_shift,
			  .reference = chunk->reference},
		.next_mode =
			setup->trace->kernel_start > UINT32_MAX ? PM_PT_MODE_64 : PM_PT_MODE_32,
	};

	chunk->timings.count = chunk->marks.count = chunk->missing.count = 0;
	chunk->last_time = 0;
	if (!pm_pt_grow_steps(&walker))
		return;
	pm_pt_clock_lead_in(&walker.clock, chunk->lead_in);
	paths->mode = walker.next_mode;
	enter_stay(&walker, 0);
	take_packets(&walker);
	mark_value(&walker, PM_PT_MARK_END, 0);
	*walker.place.step = (struct pm_pt_step){.instructions = walker.place.instructions,
						 .branches = walker.place.branches};
	chunk->steps.count = walker.place.step + 1 - chunk->steps.items;
	if (chunk->timings.count)
		chunk->last_time = PM_MAX(chunk->last_time, pm_vector_last(&chunk->timings)->time);
	chunk->failed |= paths->failed;
}
