/* The records that describe a hardware trace, and those that a decoder makes from one. */
#pragma once

#include "format/header.h"

/* The type of a decoded event whose raw data is a struct pm_synthesized. */
#define PM_TYPE_SYNTHESIZED (UINT32_C(1) << 31)

/* The config of such an event. */
enum pm_synthesized_kind {
	PM_SYNTHESIZED_PTWRITE,
	PM_SYNTHESIZED_MWAIT,
	PM_SYNTHESIZED_PWRE,
	PM_SYNTHESIZED_EXSTOP,
	PM_SYNTHESIZED_PWRX,
	PM_SYNTHESIZED_CBR,
	PM_SYNTHESIZED_PSB,
};

/*
 * The raw data, always little-endian. By kind:
 *   ptwrite  head: bit 0 says that the ip is exact   payload: the value written
 *   mwait    payload: hints in bits 0-7, extensions in 32-33
 *   pwre     payload: hw in bit 7, sub-cstate in 8-11, cstate in 12-15
 *   exstop   head: as for ptwrite                    no payload
 *   pwrx     payload: deepest cstate in bits 0-3, last cstate in 4-7, wake reason in 8-11
 *   cbr      head: the ratio in bits 0-7, the highest without turbo in 16-23   payload: kHz
 *   psb      payload: the offset in the trace
 */
struct pm_synthesized {
	uint32_t head;
	uint64_t payload;
};

#define PM_SYNTHESIZED_SIZE 12

struct pm_synthesized pm_synthesized_decode(struct pm_bytes raw);

/* Gives the part of `raw` that it used. */
struct pm_bytes pm_synthesized_encode(enum pm_synthesized_kind kind, struct pm_synthesized value,
				      uint8_t raw[PM_SYNTHESIZED_SIZE]);

/* What the instruction of a decoded sample does to the flow of control, numbered as in perf. */
enum pm_flow {
	PM_FLOW_BRANCH = 1 << 0,
	PM_FLOW_CALL = 1 << 1,
	PM_FLOW_RETURN = 1 << 2,
	PM_FLOW_CONDITIONAL = 1 << 3,
	PM_FLOW_SYSCALL = 1 << 4, /* with CALL or RETURN */
	PM_FLOW_ASYNC = 1 << 5,
	PM_FLOW_INTERRUPT = 1 << 6,
	PM_FLOW_TX_ABORT = 1 << 7,
	PM_FLOW_TRACE_BEGIN = 1 << 8,
	PM_FLOW_TRACE_END = 1 << 9,
	PM_FLOW_IN_TX = 1 << 10,
	PM_FLOW_VM_ENTRY = 1 << 11,
	PM_FLOW_VM_EXIT = 1 << 12,
};

/*
 * perf.data has no field for those bits. A decoded record is in no file, so its position is free
 * to carry them, beside this mark.
 */
#define PM_POSITION_DECODED (~(uint64_t)UINT16_MAX)

PM_INLINE bool pm_record_is_decoded(const struct pm_record *record)
{
	return record->position >= PM_POSITION_DECODED;
}

/* 0 for a record that was read from a recording. */
PM_INLINE unsigned pm_record_flow(const struct pm_record *record)
{
	return pm_record_is_decoded(record) ? (uint16_t)record->position : 0;
}

/* An AUXTRACE_ERROR record. One from the decoder also has its time in pm_record.time. */
struct pm_trace_error {
	uint32_t type; /* 1: instruction trace */
	uint32_t code;
	int32_t cpu, pid, tid;
	uint64_t ip, time;
	struct pm_bytes message;
};

struct pm_trace_error pm_trace_error_decode(const struct pm_record *record);

/* Appends a whole record. */
struct pm_error *pm_trace_error_encode(const struct pm_trace_error *error, bool swap,
				       struct pm_buffer *out);

/* False if none of the events can be a hardware trace. A stream has no feature that tells. */
bool pm_header_may_have_trace(const struct pm_header *header);

/* The first field of an AUXTRACE_INFO record. */
enum pm_trace_kind {
	PM_TRACE_INTEL_PT = 1,
	PM_TRACE_INTEL_BTS,
	PM_TRACE_CORESIGHT,
	PM_TRACE_ARM_SPE,
};

/* How a recording says which task runs on a CPU. */
enum pm_trace_switches {
	PM_SWITCHES_NONE,
	PM_SWITCHES_TRACEPOINT,
	PM_SWITCHES_OF_TASKS,
	PM_SWITCHES_OF_CPUS,
};

/* An AUXTRACE_INFO record. The fields after `kind` are Intel PT's, and 0 where it is too old. */
struct pm_trace_info {
	uint32_t kind;
	uint64_t pmu_type;
	uint64_t time_shift, time_mult, time_zero, has_time_zero; /* from the TSC to perf's clock */
	uint64_t switches, is_snapshot, is_per_cpu;
	uint64_t tsc_per_ctc_numerator, tsc_per_ctc_denominator;
	uint64_t non_turbo_ratio;
	uint64_t tsc_mask, mtc_period_mask; /* in the event's config */
};

struct pm_trace_info pm_trace_info_decode(const struct pm_record *record);

/* Whether an AUX record says that trace was lost because the buffer was full. */
bool pm_aux_is_truncated(const struct pm_record *record);
