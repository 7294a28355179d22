"""Long calls leave the interpreter to other threads, and stop on Ctrl-C."""

import pytest


def test_a_call_releases_the_gil(python, tmp_path):
    # The call waits for its job, which only another Python thread can write.
    assert python(f"""
        import os, pathlib, threading, hcclsim
        pipe = pathlib.Path({str(tmp_path)!r}) / "job"
        os.mkfifo(pipe)
        job = hcclsim.export(op="allgather", count=4)
        threading.Timer(0.05, pipe.write_text, [job]).start()
        print(hcclsim.check(pipe).valid)
    """) == "True\n"


# Each call would outlast the script's time limit.
@pytest.mark.parametrize("call", [
    'hcclsim.sweep(op="alltoall", begin="1M", end="1G", step="16K", cluster="a2:16x8")',
    'hcclsim.tune(op="allreduce", begin="1M", end="1G", step="16K", cluster="a2:16x8")',
    'hcclsim.sweep(op="allreduce", begin="1M", end="1G", step="16K", algo="slow")',
    'hcclsim.run(workload, cluster="a2:16x8", repeat=10**5)',
    'hcclsim.check(workload, cluster="a2:16x8", repeat=10**5)',
    'hcclsim.exec(["sleep", "1000"])',
])
def test_ctrl_c_stops_a_call_and_the_next_one_works(python, call):
    assert python(f"""
        import os, signal, threading, time, hcclsim
        signal.signal(signal.SIGINT, signal.default_int_handler)
        hcclsim.algorithm("slow", "allreduce")(lambda group: time.sleep(0.01))
        workload = hcclsim.Workload(128)
        workload.add("alltoall", count=1024)
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            {call}
        except KeyboardInterrupt:
            print("stopped", hcclsim.run(op="allgather", count=4).valid)
    """) == "stopped True\n"
