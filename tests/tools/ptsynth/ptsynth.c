/* Replays a captured run on an imaginary Intel PT core that traces user space only. */
#include "ptsynth.h"

#include <getopt.h>
#include <inttypes.h>

enum {
	TSC_PER_MTC = TSC_PER_CTC << MTC_PERIOD,
	TIMER_TICK = 250 * TSC_PER_US,
	OVERFLOW_EVERY = 200000, /* instructions */
	RET_STACK = 64,
};
enum ip_packet {
	TIP_PGD = 0x01,
	TIP = 0x0d,
	TIP_PGE = 0x11,
	FUP = 0x1d
};

/* The packet generator that feeds one ring. */
struct tracer {
	struct buf out;	  /* bytes not yet handed to perf_aux() */
	uint64_t flushed; /* bytes already handed over */
	uint64_t psb_due; /* position in the stream; 0 before the first PSB */
	uint64_t last_ip, mtc_due, cyc_tsc, tnt_tsc;
	bool full_ip; /* the next IP must not be compressed */
	unsigned tnt; /* pending taken/not-taken bits, below a leading 1 */
	uint64_t returns[RET_STACK];
	unsigned top, depth;
};

static struct options opt = {.psb_period = 1, .repeat = 1};
static struct tracer tracers[MAX_CPUS], *pt = tracers;
static uint64_t tsc = 1000000ull * TSC_PER_US * 1000; /* 1000 s after boot */
static uint64_t instructions, branches;
static FILE *truth;

/* A fixed pseudo-random sequence, so that the same run gives the same file. */
static unsigned random_below(unsigned limit)
{
	static uint64_t state;
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 33) % limit;
}

static struct stamp now(void)
{
	return (struct stamp){pt - tracers, tsc};
}

static void note_branch(uint64_t from, uint64_t to)
{
	branches++;
	if (truth)
		fprintf(truth, "%" PRIx64 " %" PRIx64 " %" PRIu64 "\n", from, to, instructions);
}

/* Packets, as the Intel SDM's chapter on Processor Trace defines them. */

static void emit(uint64_t value, size_t len)
{
	put_le(&pt->out, value, len);
}

static void emit_cyc(uint64_t when)
{
	if (!opt.cyc || when <= pt->cyc_tsc)
		return;
	uint64_t cycles = when - pt->cyc_tsc;
	pt->cyc_tsc = when;
	emit((cycles & 31) << 3 | (cycles > 31) << 2 | 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		emit((cycles & 127) << 1 | (cycles > 127), 1);
}

static void flush_tnt(void)
{
	if (pt->tnt > 1) {
		emit_cyc(pt->tnt_tsc);
		emit(pt->tnt << 1, 1);
	}
	pt->tnt = 1;
}

static void emit_tnt(bool taken)
{
	if (pt->tnt == 1)
		pt->tnt_tsc = tsc;
	pt->tnt = pt->tnt << 1 | taken;
	if (pt->tnt >> 6)
		flush_tnt();
}

/* An ip of 0 is sent as "suppressed". */
static void emit_ip(enum ip_packet packet, uint64_t ip)
{
	flush_tnt();
	if (packet != FUP)
		emit_cyc(tsc);
	if (!ip) {
		emit(packet, 1);
		return;
	}
	uint64_t changed = ip ^ pt->last_ip;
	unsigned words = pt->full_ip || changed >> 32 ? 3 : changed >> 16 ? 2 : 1;
	emit(words << 5 | packet, 1);
	emit(ip, 2 * words);
	pt->last_ip = ip;
	pt->full_ip = false;
}

static void emit_mode_64bit(void)
{
	emit(0x0199, 2);
}

static void emit_clocks(void)
{
	emit_cyc(tsc);
	emit(0x19 | tsc << 8, 8); /* TSC */
	emit(0x7302, 2);	  /* TMA */
	emit(tsc / TSC_PER_CTC & 0xffff, 3);
	emit(tsc % TSC_PER_CTC, 2);
	emit(0, 1);			   /* PAD */
	emit(0x0302 | BUS_RATIO << 16, 4); /* CBR */
}

static bool psb_is_due(void)
{
	return pt->flushed + pt->out.len >= pt->psb_due;
}

/* ip is the next instruction, or 0 while in the kernel. */
static void emit_psb(uint64_t ip)
{
	flush_tnt();
	pt->psb_due = pt->flushed + pt->out.len + (2048u << opt.psb_period);
	pt->last_ip = pt->depth = 0;
	for (int i = 0; i < 8; i++)
		emit(0x8202, 2);
	emit(0, 3); /* PAD */
	if (ip) {
		emit(0x2099, 2); /* MODE.TSX: not in a transaction */
		emit_mode_64bit();
		/* Compressing against 0 is legal here, but perf would use the IP from before the
		 * PSB. */
		pt->full_ip = true;
		emit_ip(FUP, ip);
	}
	emit_clocks();
	emit(0x2302, 2); /* PSBEND */
}

static void spend(uint64_t cycles)
{
	for (tsc += cycles; pt->mtc_due <= tsc; pt->mtc_due += TSC_PER_MTC) {
		flush_tnt();
		emit_cyc(pt->mtc_due);
		emit(0x59 | pt->mtc_due / TSC_PER_MTC << 8, 2);
	}
}

static void restart_mtc(void)
{
	pt->mtc_due = (tsc / TSC_PER_MTC + 1) * TSC_PER_MTC;
}

/* The kernel's side. */

static void start_tracing(void)
{
	pt->tnt = 1;
	pt->depth = 0;
	pt->full_ip = true;
	pt->cyc_tsc = tsc;
	restart_mtc();
	if (!pt->psb_due)
		perf_itrace_start(now());
	if (psb_is_due())
		emit_psb(0);
	else
		emit_clocks();
}

static void stop_tracing(void)
{
	pt->flushed += pt->out.len;
	perf_aux(now(), &pt->out);
}

/* Takes the thread off its CPU and, in per-CPU mode, resumes it on the other one. */
static void reschedule(bool preempted)
{
	perf_switch(now(), true, preempted);
	stop_tracing();
	tsc += (5 + random_below(20)) * TSC_PER_US;
	if (opt.per_cpu)
		pt = &tracers[(pt - tracers + 1) % MAX_CPUS];
	start_tracing();
	spend(300);
	perf_switch(now(), false, false);
}

static uint64_t trace_bytes(void)
{
	uint64_t total = 0;
	for (size_t i = 0; i < MAX_CPUS; i++)
		total += tracers[i].flushed + tracers[i].out.len;
	return total;
}

static void enter_kernel(uint64_t ip)
{
	emit_ip(TIP_PGD, 0);
	note_branch(ip, 0);
	spend(1000 + random_below(2000));
}

static void enter_user(uint64_t ip)
{
	static uint64_t drained;
	if (trace_bytes() - drained >= AUX_WATERMARK) {
		stop_tracing();
		drained = trace_bytes();
		perf_drain(tsc += TSC_PER_US);
		start_tracing();
	}
	spend(1000 + random_below(2000));
	if (psb_is_due())
		emit_psb(0);
	if (pt->full_ip || !pt->last_ip)
		emit_mode_64bit();
	emit_ip(TIP_PGE, ip);
	note_branch(0, ip);
}

static void timer_interrupt(uint64_t ip)
{
	static unsigned ticks;
	emit_ip(FUP, ip);
	enter_kernel(ip);
	if (ticks++ % 2 == 0)
		reschedule(true);
	enter_user(ip);
}

/* The program's side. */

/* Traces a branch other than a system call. Returns whether it sent a bit or a packet. */
static bool branch(struct step step, uint64_t to)
{
	uint64_t after = step.ip + step.len;
	bool taken = step.kind != COND || to != after;
	if (taken)
		note_branch(step.ip, to);

	/* A direct call to the next instruction never takes part in return compression. */
	if (step.kind == CALL_INDIRECT || (step.kind == CALL && to != after)) {
		pt->returns[++pt->top % RET_STACK] = after;
		pt->depth += pt->depth < RET_STACK;
	}
	if (step.kind == JUMP || step.kind == CALL)
		return false;

	if (!random_below(24))
		spend(16); /* a misprediction */
	if (step.kind == COND) {
		emit_tnt(taken);
	} else if (step.kind != RET || opt.noretcomp) {
		emit_ip(TIP, to);
	} else if (pt->depth && pt->returns[pt->top % RET_STACK] == to) {
		pt->top--;
		pt->depth--;
		emit_tnt(true);
	} else {
		pt->depth = 0;
		emit_ip(TIP, to);
	}
	return true;
}

/* Loses the trace from step i on. Returns the step at which it resumes. */
static size_t overflow(const struct run *run, size_t i)
{
	flush_tnt();
	for (unsigned lost = 500 + random_below(2000); lost && run->steps[i].kind < SYSCALL; lost--)
		tsc += i++ & 1;
	restart_mtc();
	emit_cyc(tsc);
	emit(0xf302, 2); /* OVF */
	pt->depth = 0;
	pt->full_ip = true;
	emit_ip(FUP, run->steps[i].ip);
	note_branch(0, run->steps[i].ip);
	return i;
}

/* One pass over the run, which starts and ends in the kernel. */
static void replay(const struct run *run, bool announce_maps)
{
	static uint64_t
		tick_due; /* at once, so that even a short run is interrupted and migrates */
	static uint64_t overflow_due = OVERFLOW_EVERY;
	size_t map = announce_maps ? 0 : run->nmaps;
	bool in_kernel = true;

	for (size_t i = 0; i < run->nsteps;) {
		struct step step = run->steps[i];
		if (in_kernel) {
			for (; map < run->nmaps && run->maps[map].first_step <= i; map++) {
				spend(500);
				perf_mmap(now(), &run->maps[map]);
			}
			if (i && !random_below(4))
				reschedule(false);
			enter_user(step.ip);
			in_kernel = false;
		} else if (tsc >= tick_due) {
			timer_interrupt(step.ip);
			tick_due = tsc + TIMER_TICK;
		} else if (psb_is_due() &&
			   !random_below(4)) { /* late, so not only at branch targets */
			emit_psb(step.ip);
		}

		i++;
		if (step.kind == GAP) {
			emit_ip(FUP, step.ip);
			enter_kernel(step.ip);
			pt->depth = 0;
			in_kernel = true;
			continue;
		}
		spend(++instructions & 1);
		if (step.kind == SYSCALL) {
			enter_kernel(step.ip);
			in_kernel = true;
		} else if (step.kind != PLAIN && branch(step, run->steps[i].ip) && opt.overflow &&
			   instructions >= overflow_due) {
			i = overflow(run, i);
			overflow_due = instructions + OVERFLOW_EVERY;
		}
	}
}

static bool reuses_addresses(const struct run *run)
{
	for (size_t i = 0; i < run->nmaps; i++)
		for (size_t j = 0; j < i; j++)
			if (run->maps[i].start < run->maps[j].end &&
			    run->maps[j].start < run->maps[i].end)
				return true;
	return false;
}

static _Noreturn void usage(int status)
{
	fputs("usage: ptsynth [options] -o OUT.data -- PROGRAM [ARGS...]\n"
	      "  --truth FILE    list the taken branches: FROM TO INSTRUCTIONS_SO_FAR\n"
	      "  --repeat N      replay the run N times\n"
	      "  --run FILE      keep the stepped run in FILE, or take it from there\n"
	      "  --window N      step N instructions, let it run untraced for 2 ms, and so on\n"
	      "  --per-cpu       a buffer for each of 2 CPUs (default: one for the thread)\n"
	      "  --timestamp     put times on per-thread records, like perf record -T\n"
	      "  --noretcomp     no return compression\n"
	      "  --cyc           CYC packets\n"
	      "  --overflow      lose some trace every 200000 instructions\n"
	      "  --psb-period N  a PSB every 2^(11+N) bytes, N from 0 to 5 (default 1)\n",
	      status ? stderr : stdout);
	exit(status);
}

static uint64_t number(const char *text, uint64_t min, uint64_t max)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);
	if (end == text || *end || value < min || value > max)
		errx(2, "'%s' is not a number from %" PRIu64 " to %" PRIu64, text, min, max);
	return value;
}

int main(int argc, char **argv)
{
	static const struct option names[] = {
		{"truth", 1, 0, 't'},	  {"repeat", 1, 0, 'r'},     {"per-cpu", 0, 0, 'p'},
		{"timestamp", 0, 0, 'T'}, {"noretcomp", 0, 0, 'n'},  {"cyc", 0, 0, 'c'},
		{"overflow", 0, 0, 'v'},  {"psb-period", 1, 0, 's'}, {"help", 0, 0, 'h'},
		{"run", 1, 0, 'R'},	  {"window", 1, 0, 'w'},     {0},
	};
	const char *out_path = NULL, *truth_path = NULL, *run_path = NULL;
	for (int c; (c = getopt_long(argc, argv, "+o:h", names, NULL)) != -1;) {
		switch (c) {
		case 'o':
			out_path = optarg;
			break;
		case 't':
			truth_path = optarg;
			break;
		case 'R':
			run_path = optarg;
			break;
		case 'w':
			opt.window = number(optarg, 1, UINT32_MAX);
			break;
		case 'r':
			opt.repeat = number(optarg, 1, UINT32_MAX);
			break;
		case 's':
			opt.psb_period = number(optarg, 0, 5);
			break;
		case 'p':
			opt.per_cpu = opt.timestamp = true;
			break;
		case 'T':
			opt.timestamp = true;
			break;
		case 'n':
			opt.noretcomp = true;
			break;
		case 'c':
			opt.cyc = true;
			break;
		case 'v':
			opt.overflow = true;
			break;
		default:
			usage(c == 'h' ? 0 : 2);
		}
	}
	if (!out_path || optind == argc)
		usage(2);
	opt.program = argv + optind;

	static struct run run;
	run = run_path ? capture_once(&opt, run_path) : capture(&opt);
	if (truth_path && !(truth = fopen(truth_path, "w")))
		err(1, "%s", truth_path);
	perf_open(out_path, &opt);
	start_tracing();
	spend(500);
	perf_exec(now(), run.comm);
	bool remaps = reuses_addresses(&run);
	for (uint64_t pass = 0; pass < opt.repeat; pass++)
		replay(&run, !pass || remaps);
	stop_tracing();
	tsc += TSC_PER_US;
	perf_exit(now());
	perf_drain(tsc + TSC_PER_US);
	perf_close(&run);
	if (truth && (ferror(truth) || fclose(truth)))
		err(1, "%s", truth_path);
	fprintf(stderr,
		"ptsynth: %" PRIu64 " instructions, %" PRIu64 " branches, %" PRIu64
		" trace bytes\n",
		instructions, branches, trace_bytes());
	return 0;
}
