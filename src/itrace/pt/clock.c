#include "itrace/pt/clock.h"

#define TMA_CRYSTAL_BITS 16
/* A measured cycle this much longer than the bus ratio says means that the core slept. */
#define LONGEST_MEASURED_CYCLE 1.25

static uint64_t crystal_to_tsc(const struct pm_pt_clock *clock, uint64_t ticks)
{
	uint64_t numerator = clock->info->tsc_per_ctc_numerator;
	uint64_t denominator = clock->info->tsc_per_ctc_denominator;

	return ticks / denominator * numerator + ticks % denominator * numerator / denominator;
}

static void align_crystal(struct pm_pt_clock *clock, uint64_t tma)
{
	uint64_t crystal = (uint16_t)tma, fast_ticks = tma >> 24 & 0x1ff;

	if (!clock->info->tsc_per_ctc_denominator)
		return;
	clock->has_crystal = true;
	clock->last_mtc = crystal >> clock->mtc_shift;
	clock->mtc_is_partial = clock->mtc_shift + 8 > TMA_CRYSTAL_BITS;
	clock->crystal_ticks = 0;
	clock->crystal_start = clock->last_tsc - fast_ticks -
			       crystal_to_tsc(clock, crystal & (PM_BIT(clock->mtc_shift) - 1));
}

/* Counts the periods up to an MTC, of which some may be lost, and gives its time. */
static uint64_t count_crystal(struct pm_pt_clock *clock, uint8_t mtc)
{
	unsigned known_bits = clock->mtc_is_partial ? TMA_CRYSTAL_BITS - clock->mtc_shift : 8;
	uint64_t periods = ((mtc - clock->last_mtc - 1U) & (PM_BIT(known_bits) - 1)) + 1;

	clock->mtc_is_partial = false;
	clock->last_mtc = mtc;
	clock->crystal_ticks += periods << clock->mtc_shift;
	return clock->crystal_start + crystal_to_tsc(clock, clock->crystal_ticks);
}

static bool interrupts_cycles(const struct pm_pt_clock *clock, const struct pm_pt_packet *packet)
{
	if (packet->type == PM_PT_CBR)
		return clock->bus_ratio && (uint8_t)packet->value != clock->bus_ratio;
	return packet->type <= PM_PT_CUT || packet->type == PM_PT_TSC ||
	       packet->type == PM_PT_TMA || packet->type == PM_PT_TIP_PGD ||
	       packet->type == PM_PT_OVF || packet->type == PM_PT_STOP ||
	       (packet->type >= PM_PT_EXSTOP && packet->type <= PM_PT_PWRX);
}

/* The TSC ticks in a cycle, by the bus ratio. */
static double nominal_cycle(const struct pm_pt_clock *clock)
{
	return (double)clock->info->non_turbo_ratio / clock->bus_ratio;
}

/* The length of a cycle between this MTC and the next that comes with a count of cycles. */
static double measure_cycle(struct pm_pt_clock ahead, struct pm_pt_packets packets)
{
	uint64_t start = ahead.now, cycles = 0;
	bool follows_cycles = false;

	for (;;) {
		cycles += pm_pt_skim(ahead.skimmer, &packets, &follows_cycles);
		struct pm_pt_packet packet = pm_pt_packet_next(&packets);

		if (interrupts_cycles(&ahead, &packet))
			return -1;
		if (packet.type == PM_PT_MTC) {
			uint64_t time = count_crystal(&ahead, packet.value);

			if (time < ahead.now)
				return -1;
			ahead.now = time;
			if (follows_cycles)
				break;
		}
		if (packet.type == PM_PT_CYC)
			cycles += packet.value;
		if (packet.type != PM_PT_PAD)
			follows_cycles = packet.type == PM_PT_CYC;
	}
	double length = cycles ? (double)(ahead.now - start) / (double)cycles : -1;

	if (ahead.bus_ratio && length > LONGEST_MEASURED_CYCLE * nominal_cycle(&ahead))
		return -1;
	return length;
}

static void choose_cycle(struct pm_pt_clock *clock)
{
	bool is_measured = clock->measured_cycle >= 0;

	clock->has_cycle = clock->cycles_start > 0 && (is_measured || clock->bus_ratio);
	if (clock->has_cycle)
		clock->cycle = is_measured ? clock->measured_cycle : nominal_cycle(clock);
}

static void restart_cycles(struct pm_pt_clock *clock, double measured_cycle)
{
	clock->cycles_start = (double)clock->now;
	clock->cycles = 0;
	clock->measured_cycle = measured_cycle;
	choose_cycle(clock);
}

static bool count_cycles(struct pm_pt_clock *clock, uint64_t cycles)
{
	if (clock->has_cycle)
		clock->now = pm_pt_clock_after(clock, cycles);
	clock->cycles += cycles;
	return clock->has_cycle;
}

bool pm_pt_clock_apply(struct pm_pt_clock *clock, const struct pm_pt_packet *packet,
		       const struct pm_pt_packets *rest)
{
	bool follows_cycles = clock->follows_cycles;
	uint64_t time;

	clock->follows_cycles = packet->type == PM_PT_CYC;
	switch (packet->type) {
	case PM_PT_TSC:
		clock->has_crystal = false;
		clock->last_tsc = pm_pt_widen_tsc(packet->value, clock->reference);
		clock->now = PM_MAX(clock->now, clock->last_tsc);
		if (follows_cycles)
			restart_cycles(clock, -1);
		return true;
	case PM_PT_TMA:
		align_crystal(clock, packet->value);
		return false;
	case PM_PT_MTC:
		if (!clock->has_crystal)
			return false;
		time = count_crystal(clock, packet->value);
		clock->now = PM_MAX(clock->now, time);
		if (follows_cycles)
			restart_cycles(clock, measure_cycle(*clock, *rest));
		return true;
	case PM_PT_CYC:
		return count_cycles(clock, packet->value);
	case PM_PT_CBR:
		clock->bus_ratio = (uint8_t)packet->value;
		choose_cycle(clock);
		return false;
	case PM_PT_STOP:
		clock->has_crystal = false;
		return false;
	default:
		return false;
	}
}

void pm_pt_clock_lead_in(struct pm_pt_clock *clock, struct pm_bytes trace)
{
	struct pm_pt_packets packets = pm_pt_packets_of(trace);

	while (packets.at != packets.end) {
		uint64_t cycles = pm_pt_skim(clock->skimmer, &packets, &clock->follows_cycles);

		if (cycles)
			count_cycles(clock, cycles);
		struct pm_pt_packet packet = pm_pt_packet_next(&packets);

		if (packet.type <= PM_PT_CUT)
			break;
		if (packet.type != PM_PT_PAD)
			pm_pt_clock_apply(clock, &packet, &packets);
	}
}

uint64_t pm_pt_clock_estimate(const struct pm_pt_clock *clock, uint64_t instructions)
{
	uint64_t ticks = 2 * instructions;

	if (clock->bus_ratio && clock->info->non_turbo_ratio)
		ticks = ticks * clock->info->non_turbo_ratio / clock->bus_ratio;
	return clock->now + ticks;
}
