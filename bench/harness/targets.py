"""The targets that a case can have."""

from .case import CP, SERIAL, TENTH, UNPACKING, Target, Timings


def faster_than(peer: str, factor: float) -> Target:
    """`peer` is "perf", "newest perf", "faster perf" or a key of the case's peers."""
    def excess(timings: Timings) -> float | None:
        other = timings.seconds(peer)
        return other and timings.own.seconds * factor / other

    return Target(f"{factor:g}× {peer}", excess)


def within(factor: float, peer: str, plus_ms: float = 0) -> Target:
    """For CP and CAT, a compressed input is also allowed the time of `zstd -d`."""
    def excess(timings: Timings) -> float | None:
        other = timings.seconds(peer)
        unpacking = timings.seconds(UNPACKING.get(peer, "")) or 0
        return other and timings.own.seconds / (factor * other + unpacking + plus_ms / 1e3)

    return Target(f"≤ {factor:g}× {peer}" + (f" + {plus_ms:g} ms" if plus_ms else ""), excess, peer)


def under_ms(limit: float) -> Target:
    return Target(f"< {limit:g} ms", lambda timings: timings.own.seconds * 1e3 / limit)


def memory_mib(limit: float) -> Target:
    return Target(f"≤ {limit:g} MiB", lambda timings: timings.own.peak_mib / limit)


def serial_under(percent: float) -> Target:
    def excess(timings: Timings) -> float | None:
        return timings.serial.percent / percent if timings.serial else None

    return Target(f"< {percent:g}% serial", excess, SERIAL)


def grows_at_most(factor: float) -> list[Target]:
    """In time and in memory, from the case's `tenth` to its input."""
    def excess(timings: Timings) -> float | None:
        tenth = timings.of.get(TENTH)
        return timings.own.peak_mib / (factor * tenth.peak_mib) if tenth else None

    return [within(factor, TENTH), Target(f"≤ {factor:g}× the memory of {TENTH}", excess)]


def either(first: Target, second: Target) -> Target:
    def excess(timings: Timings) -> float | None:
        return min(filter(None, (first.excess(timings), second.excess(timings))), default=None)

    return Target(f"{first.label} or {second.label}", excess, first.needs or second.needs)


LIMIT = within(1.5, CP, plus_ms=5)
GOAL = either(faster_than("faster perf", 10), LIMIT)
