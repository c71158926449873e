"""Maps that are made while the game goes on."""

import threading

import pytest

import navkit
from navkit import CancelledError, Grid, InputError, NavMesh, request_map


def test_a_job_gives_the_map_that_the_call_would():
    floor, wall = navkit.rect(0, 0, 10, 10), navkit.rect(4, 2, 2, 6)
    job = request_map(NavMesh.from_polygons, floor, obstacles=wall, prepare=True)
    mesh = job.result()
    assert (job.done, job.progress, job.cancel(), mesh.is_prepared) == (True, 1, False, True)
    assert mesh.find_path((1, 5), (9, 5)).length == pytest.approx(10.485281)


def test_the_caller_goes_on_and_may_cancel():
    allowed = threading.Event()
    job = request_map(lambda: allowed.wait() and Grid([[1]]))
    assert (job.done, job.cancel(), job.done, job.cancelled) == (False, True, True, True)
    allowed.set()
    with pytest.raises(CancelledError):
        job.result()


@pytest.mark.parametrize(("make", "message"), [(Grid, "rows of cells"), (list, "must return")])
def test_a_mistake_comes_out_of_result(make, message):
    with pytest.raises(InputError, match=message):
        request_map(make, []).result()
