"""Tensors that are shared between processes or live on the host, the profiler, and the dump."""

import json
import os

import numpy as np
import pytest
import torch
import torch.multiprocessing as mp
import torch_npu


def double_what_arrives(inbox, outbox):
    for tensor in iter(inbox.get, None):
        tensor.mul_(2)
        torch.npu.synchronize()
        outbox.put(tensor.sum().item())
        del tensor


def test_another_process_changes_a_shared_tensor(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    context = mp.get_context("spawn")
    inbox, outbox = context.Queue(), context.Queue()
    worker = context.Process(target=double_what_arrives, args=(inbox, outbox), daemon=True)
    worker.start()
    try:
        for expandable in (False, True):
            torch.npu.memory._set_allocator_settings(f"expandable_segments:{expandable}")
            with torch.npu.stream(torch.npu.Stream()):  # A new stream has no cached segments.
                for count in (5, 1 << 20):
                    tensor = torch.ones(count, device="npu")
                    inbox.put(tensor)
                    assert outbox.get(timeout=120) == 2 * count
                    assert torch.equal(tensor.cpu(), torch.full((count,), 2.0))
    finally:
        torch.npu.memory._set_allocator_settings("expandable_segments:False")
        inbox.put(None)
        worker.join(60)
    assert worker.exitcode == 0


def test_operators_use_swapped_memory():
    swapped = torch_npu.empty_with_swapped_memory([3, 5], dtype=torch.float32, device="npu")
    swapped.fill_(1.5)
    assert torch.equal((swapped + 1).cpu(), torch.full((3, 5), 2.5))


@pytest.mark.parametrize("non_blocking", [False, True])
def test_copies_of_lists(non_blocking):
    sources = [torch.randn(count).pin_memory() for count in (1, 7, 300)]
    targets = [torch.empty_like(each, device="npu") for each in sources]
    torch._foreach_copy_(targets, sources, non_blocking)
    assert all(torch.equal(target.cpu(), source) for target, source in zip(targets, sources, strict=True))


def test_the_profiler_leaves_our_trace_with_marks(tmp_path, capfd):
    x = torch.ones(8, device="npu")
    with torch_npu.profiler.profile(
        on_trace_ready=torch_npu.profiler.tensorboard_trace_handler(str(tmp_path)),
        experimental_config=torch_npu.profiler._ExperimentalConfig(mstx=True),
    ):
        range_id = torch_npu.npu.mstx.range_start("step", torch.npu.current_stream(), domain="training")
        x.exp()
        torch_npu.npu.mstx.range_end(range_id, domain="training")
        torch_npu.npu.mstx.mark("done")
    (trace,) = tmp_path.glob("*/opapi_trace_*.json")
    events = [(each["ph"], each["name"]) for each in json.loads(trace.read_text())["traceEvents"]]
    assert events.index(("b", "step")) < events.index(("X", "aclnnExp")) < events.index(("e", "step"))
    assert ("i", "done") in events
    assert "[error] opapi" not in capfd.readouterr().err


def test_the_dump_holds_only_what_ran_while_it_was_on(tmp_path):
    settings = tmp_path / "dump.json"
    settings.write_text(json.dumps({"dump": {"dump_path": str(tmp_path / "out")}}))
    x = torch.arange(4.0).npu()
    torch.npu.init_dump()
    torch.npu.set_dump(str(settings))
    x.neg().cpu()
    torch.npu.finalize_dump()
    x.exp().cpu()
    (dumped,) = (tmp_path / "out").iterdir()
    assert np.load(dumped).tolist() == [0, -1, -2, -3]
