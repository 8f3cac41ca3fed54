"""When `rootward status --watch` ends, beside `kubectl rollout status`."""

import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

import workloads
from harness import Arguments, Cluster, Program, print_table, spread

TRIALS = 21


def end_of(program: Program) -> float:
    if program.process.wait() != 0:
        raise RuntimeError(f"{program.name} failed:\n{program.log()}")
    return time.monotonic() * 1e3


def whole_run(argv: Arguments, env: dict[str, str]) -> float:
    began = time.monotonic() * 1e3
    with Program(argv, env) as program:
        return end_of(program) - began


def lag(cluster: Cluster, ours: Arguments, theirs: Arguments, env: dict[str, str]) -> float:
    """Both wait on a Deployment, which then completes. Milliseconds by which ours ends later."""
    with cluster.api() as api, ThreadPoolExecutor(2) as pool:
        workloads.set_ready(api, 0, False)
        with Program(ours, env) as first, Program(theirs, env) as second:
            for program in (first, second):
                program.wait_until(program.log, "its first line")
                program.settle()
            ends = [pool.submit(end_of, program) for program in (first, second)]
            workloads.set_ready(api, 0, True)
            return ends[0].result(60) - ends[1].result(60)


def run(options: Namespace) -> None:
    with Cluster(options.bin) as cluster:
        workloads.fill(cluster, range(workloads.PER_NAMESPACE))
        env = {"KUBECONFIG": cluster.kubeconfig, "HOME": cluster.folder.name}  # for kubectl's cache
        target = ["-n", workloads.namespace(0), "deployment/" + workloads.app(0)]
        ours = [options.bin / "rootward", "status", "--watch", *target]
        theirs = [cluster.kubectl, "rollout", "status", *target]
        lags = [lag(cluster, ours, theirs, env) for _ in range(TRIALS)]
        pairs = [(whole_run(ours, env), whole_run(theirs, env)) for _ in range(TRIALS)]
    print_table(
        [f"status --watch, {TRIALS} trials", "ms"],
        [
            ["Ends after kubectl, on a rollout that completes as both watch", spread(lags)],
            ["Start to end, on a rollout that is complete", spread([pair[0] for pair in pairs])],
            ["The same for kubectl", spread([pair[1] for pair in pairs])],
        ],
    )
