"""Events, graphs and several devices."""

import subprocess
import sys

import pytest
import torch


def test_backward_pass_across_two_devices():
    for step in range(100):
        x = torch.full((9,), float(step), device="npu:0", requires_grad=True)
        (x.square().to("npu:1") * 2).sum().backward()
        assert x.grad.tolist() == [4.0 * step] * 9


def test_devices_have_their_own_identity():
    first, second = (torch.npu.get_device_properties(device).uuid for device in (0, 1))
    assert str(first) != str(second)
    assert torch.npu.utilization(0) == 0


def test_events_give_their_times():
    start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
    start.record()
    torch.ones(256, 256, device="npu").exp()
    end.record()
    assert end.recorded_time() - start.recorded_time() == pytest.approx(1000 * start.elapsed_time(end), abs=2)


def test_capture_survives_a_refused_sync():
    x = torch.ones(1, device="npu")
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        y = x + 1
        with pytest.raises(RuntimeError, match="107027"):
            y.item()
    x.fill_(4)
    graph.replay()
    assert y.item() == 5


def test_update_reaches_a_replay_that_has_begun():
    x = torch.arange(4.0, device="npu")
    total = torch.empty_like(x)
    graph, updater, updated = torch.npu.NPUGraph(), torch.npu.Stream(), torch.npu.ExternalEvent()
    with torch.npu.graph(graph):
        stream = torch.npu.current_stream()
        updated.wait(stream)
        updated.reset(stream)
        torch.npu.graph_task_group_begin(stream)
        torch.add(x, x, alpha=2, out=total)
        group = torch.npu.graph_task_group_end(stream)
        result = total * 10
    for alpha in (3, 4):
        graph.replay()
        with torch.npu.stream(updater):
            torch.npu.graph_task_update_begin(updater, group)
            torch.add(x, x, alpha=alpha, out=total)
            torch.npu.graph_task_update_end(updater)
            updated.record(updater)
        assert result.tolist() == [10.0 * (1 + alpha) * value for value in range(4)]


def test_fault_stops_the_device_until_it_is_restarted():
    program = """
import pytest, torch, torch_npu
x = torch.ones(2, device="npu")
with pytest.raises(RuntimeError, match="507035"):
    x[torch.tensor([5], device="npu")].cpu()
with pytest.raises(RuntimeError, match="earlier fault"):
    torch.npu.synchronize()
torch_npu.npu.stop_device(0)
torch_npu.npu.restart_device(0)
assert (x + 1).tolist() == [2, 2]
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
