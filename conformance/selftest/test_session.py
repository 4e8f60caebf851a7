"""The fixture's own checks can fail."""

import numpy as np
import pytest

from ..harness import FLOAT, Session, recordings
from ..harness.recordings import Tape

pytestmark = pytest.mark.zdnn_only

VALUES = np.arange(200.0).reshape(2, 100)
QUESTION = "f32[2, 100] after 0 draws"


def replaying(cudnn, **answer):
    session = Session(cudnn.library, cudnn.memory, "replay", Tape([answer]))
    cudnn.cleanup.callback(session.close)
    return session


def make_bad_call(session):
    session.cudnnSetConvolutionGroupCount(session.create("ConvolutionDescriptor"), -1)


def test_output_that_agrees_with_the_recording(cudnn):
    session = replaying(cudnn, question=QUESTION, output=recordings.pack(VALUES, FLOAT))
    session.check(session.inout(VALUES), VALUES)
    assert (session.tape.replayed, session.tape.unrecorded) == (1, 0)


def test_recording_overrules_a_wrong_reference(cudnn):
    session = replaying(cudnn, question=QUESTION, output=recordings.pack(VALUES + 0.01, FLOAT))
    with pytest.raises(AssertionError, match="NVIDIA"):
        session.check(session.inout(VALUES), VALUES)


def test_answer_to_another_question_is_not_used(cudnn):
    session = replaying(cudnn, question="value", value=1)
    session.check(session.inout(VALUES), None)
    assert session.tape.unrecorded == 1
    assert session.lacks_an_answer


def test_unwritten_output(cudnn):
    with pytest.raises(AssertionError, match="got nan"):
        cudnn.check(cudnn.output(VALUES.shape), VALUES)


def test_bad_call_that_succeeds(cudnn):
    with pytest.raises(AssertionError, match="succeeded"), cudnn.refused():
        cudnn.create("TensorDescriptor")


def test_status_that_differs_from_the_recording(cudnn):
    session = replaying(cudnn, question="status", status="CUDNN_STATUS_NOT_SUPPORTED_SHAPE")
    with pytest.raises(AssertionError, match="NVIDIA"), session.refused(None):
        make_bad_call(session)


def test_reason_that_names_another_argument(cudnn):
    with pytest.raises(AssertionError, match="does not name"), cudnn.refused(naming="xDesc"):
        make_bad_call(cudnn)


def test_recordings_round_trip(tmp_path, monkeypatch):
    cases = {"case[1]": {"seed": 7, "answers": [{"question": "value", "value": [1, None]}]}}
    monkeypatch.setattr(recordings, "FOLDER", tmp_path)
    recordings.save(tmp_path, "current", {"cudnn": 91900}, cases)
    recordings.save(tmp_path, "future", {"format": recordings.FORMAT + 1}, cases)
    assert recordings.load("current") == cases
    with pytest.raises(ValueError, match="format"):
        recordings.load("future")
