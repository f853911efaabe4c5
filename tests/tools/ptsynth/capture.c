/* Single-steps a program and lists its instructions and executable mappings. */
#include "ptsynth.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	GAP_US = 2000
};

static FILE *open_proc(pid_t pid, const char *name)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
	FILE *file = fopen(path, "r");
	if (!file)
		err(1, "%s", path);
	return file;
}

/* Leaves the program stopped at its first instruction. */
static pid_t launch(char **argv)
{
	/* Stepping is faster when both processes stay on one CPU; failing to pin is harmless. */
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof cpus, &cpus);

	pid_t pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		if (personality(ADDR_NO_RANDOMIZE) < 0)
			warn("addresses will vary between runs: personality");
		if (!ptrace(PTRACE_TRACEME, 0, 0, 0))
			execvp(argv[0], argv);
		err(127, "%s", argv[0]);
	}
	int status;
	if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
		errx(1, "could not start %s under ptrace", argv[0]);
	if (ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL))
		err(1, "ptrace");
	return pid;
}

static void add_new_mappings(pid_t pid, struct buf *maps, size_t first_step)
{
	FILE *file = open_proc(pid, "maps");
	char line[1200];
	while (fgets(line, sizeof line, file)) {
		struct mapping m = {.first_step = first_step, .path = "//anon"};
		sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %1023[^\n]",
		       &m.start, &m.end, m.perms, &m.offset, &m.major, &m.minor, &m.inode, m.path);
		if (m.perms[2] != 'x' || !strcmp(m.path, "[vsyscall]"))
			continue;
		bool known = false; /* decided by the latest mapping that overlaps this one */
		for (size_t at = 0; at < maps->len; at += sizeof m) {
			const struct mapping *old = (void *)(maps->data + at);
			if (old->start < m.end && m.start < old->end)
				known = old->start == m.start && old->end == m.end &&
					old->offset == m.offset && old->inode == m.inode;
		}
		if (!known)
			put(maps, &m, sizeof m);
	}
	fclose(file);
}

static enum kind classify(const ZydisDecodedInstruction *insn, uint64_t ip)
{
	bool direct = insn->raw.imm[0].is_relative;
	if (insn->meta.isa_ext == ZYDIS_ISA_EXT_RTM ||
	    insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		errx(1, "unsupported transaction or far branch at %#" PRIx64, ip);
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return COND;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return direct ? JUMP : JUMP_INDIRECT;
	case ZYDIS_CATEGORY_CALL:
		return direct ? CALL : CALL_INDIRECT;
	case ZYDIS_CATEGORY_RET:
		return RET;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return SYSCALL;
	default:
		return PLAIN;
	}
}

/* Executes one instruction. Returns false when the program has exited. */
static bool single_step(pid_t pid)
{
	int status;
	if (ptrace(PTRACE_SINGLESTEP, pid, 0, 0) || waitpid(pid, &status, 0) < 0)
		err(1, "single step");
	if (WIFEXITED(status)) {
		if (WEXITSTATUS(status))
			warnx("the program exited with status %d", WEXITSTATUS(status));
		return false;
	}
	int sig = WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status);
	if (sig != SIGTRAP)
		errx(1, "the program got a signal (%s), which is not supported", strsignal(sig));
	return true;
}

static uint64_t current_ip(pid_t pid)
{
	return ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user, regs.rip), 0);
}

/* Lets the program run for a moment. Returns false when it has exited. */
static bool run_freely(pid_t pid)
{
	int status;
	if (ptrace(PTRACE_CONT, pid, 0, 0) || usleep(GAP_US) || kill(pid, SIGSTOP) ||
	    waitpid(pid, &status, 0) < 0)
		err(1, "run freely");
	return WIFSTOPPED(status);
}

struct run capture(const struct options *opt)
{
	struct run run = {0};
	struct buf steps = {0}, maps = {0};
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

	pid_t pid = launch(opt->program);
	FILE *comm = open_proc(pid, "comm"), *mem = open_proc(pid, "mem");
	if (fscanf(comm, "%15[^\n]", run.comm) != 1)
		errx(1, "cannot read the program's name");
	add_new_mappings(pid, &maps, 0);

	for (uint64_t ip = current_ip(pid), next;; ip = next) {
		if (opt->window && run.nsteps % (opt->window + 1) == opt->window) {
			put(&steps, &(struct step){ip, 0, GAP}, sizeof(struct step));
			run.nsteps++;
			if (!run_freely(pid))
				break;
			add_new_mappings(pid, &maps, run.nsteps);
			next = current_ip(pid);
			continue;
		}
		uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
		ZydisDecodedInstruction insn;
		ssize_t got = pread(fileno(mem), code, sizeof code, ip);
		if (got <= 0 ||
		    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, got, &insn)))
			errx(1, "cannot decode the instruction at %#" PRIx64, ip);
		struct step step = {ip, insn.length, classify(&insn, ip)};
		put(&steps, &step, sizeof step);
		run.nsteps++;

		/* A REP instruction traps on each iteration, but the trace sees it once. */
		bool alive;
		while ((alive = single_step(pid)) && (next = current_ip(pid)) == ip &&
		       step.kind == PLAIN)
			;
		if (!alive) {
			if (step.kind != SYSCALL)
				errx(1, "another thread ended the program, which is not supported");
			break;
		}
		if ((step.kind == PLAIN || step.kind == SYSCALL) && next != ip + step.len)
			errx(1, "unsupported change of flow (exec?) at %#" PRIx64, ip);
		if (step.kind == SYSCALL)
			add_new_mappings(pid, &maps, run.nsteps);
	}
	fclose(comm);
	fclose(mem);
	run.steps = (struct step *)steps.data;
	run.maps = (struct mapping *)maps.data;
	run.nmaps = maps.len / sizeof *run.maps;
	return run;
}

static void transfer(FILE *file, bool saves, void *data, size_t size)
{
	if ((saves ? fwrite(data, 1, size, file) : fread(data, 1, size, file)) != size)
		errx(1, "cannot %s the run", saves ? "save" : "load");
}

struct run capture_once(const struct options *opt, const char *path)
{
	bool saves = access(path, F_OK) != 0;
	struct run run = saves ? capture(opt) : (struct run){0};
	FILE *file = fopen(path, saves ? "w" : "r");
	if (!file)
		err(1, "%s", path);
	transfer(file, saves, &run, sizeof run);
	if (!saves) {
		run.steps = calloc(run.nsteps + 1, sizeof *run.steps);
		run.maps = calloc(run.nmaps + 1, sizeof *run.maps);
		if (!run.steps || !run.maps)
			err(1, "calloc");
	}
	transfer(file, saves, run.steps, run.nsteps * sizeof *run.steps);
	transfer(file, saves, run.maps, run.nmaps * sizeof *run.maps);
	if (fclose(file))
		err(1, "%s", path);
	return run;
}
