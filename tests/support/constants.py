"""The numbers of the perf.data format, by name."""


def _numbered(first: int, names: str) -> dict[str, int]:
    return {name: first + index for index, name in enumerate(names.split())}


RECORD = _numbered(1, """
    mmap lost comm exit throttle unthrottle fork read sample mmap2 aux itrace_start lost_samples
    switch switch_cpu_wide namespaces ksymbol bpf_event cgroup text_poke aux_output_hw_id
    callchain_deferred""") | _numbered(64, """
    attr event_type tracing_data build_id finished_round id_index auxtrace_info auxtrace
    auxtrace_error thread_map cpu_map stat_config stat stat_round event_update time_conv feature
    compressed finished_init compressed2 bpf_metadata schedstat_cpu schedstat_domain""")

FEATURE = _numbered(1, """
    tracing_data build_id hostname osrelease version arch nrcpus cpudesc cpuid total_mem cmdline
    event_desc cpu_topology numa_topology branch_stack pmu_mappings group_desc auxtrace stat cache
    sample_time mem_topology clockid dir_format bpf_prog_info bpf_btf compressed cpu_pmu_caps
    clock_data hybrid_topology pmu_caps cpu_domain_info e_machine cln_size""")

SAMPLE_BIT = _numbered(0, """
    ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user stack_user
    weight data_src identifier transaction regs_intr phys_addr aux cgroup data_page_size
    code_page_size weight_struct""")

READ_BIT = _numbered(0, "enabled running id group lost")

FLAG_BIT = _numbered(0, """
    disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm
    freq inherit_stat enable_on_exec task watermark precise_1 precise_2 mmap_data sample_id_all
    exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec
    use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup
    text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain defer_output""")

BRANCH_BIT = _numbered(0, """
    user kernel hv any any_call any_return ind_call abort_tx in_tx no_tx cond call_stack ind_jump
    call no_flags no_cycles type_save hw_index priv_save counters""")

CPUMODE = _numbered(0, "unknown kernel user hypervisor guest_kernel guest_user")

CONTEXT = {"hypervisor": -32, "kernel": -128, "user": -512, "deferred": -640, "guest": -2048,
           "guest_kernel": -2176, "guest_user": -2560}

# (type, config) of the events that need no numbers in a test.
KNOWN_EVENTS = {"cycles": (0, 0), "instructions": (0, 1), "branches": (0, 4), "cpu-clock": (1, 0),
                "task-clock": (1, 1), "page-faults": (1, 2), "context-switches": (1, 3),
                "dummy": (1, 9), "bpf-output": (1, 10)}
