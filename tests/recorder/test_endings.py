"""What a recorder leaves behind."""

from memorywhale.ipc import frames
from memorywhale.recorder.writer import JournalWriter


def test_a_brief_recording_that_lost_output_is_never_offered_for_saving(box, monkeypatch):
    writer = JournalWriter(box.data, {}, 1 << 20, is_brief=True)
    writer.event(frames.START, {"command": "make"})
    monkeypatch.setattr("memorywhale.recorder.allowance.spare_bytes", lambda _, urgent=False: int(urgent))
    writer.output(b"more than there is room for")
    writer.complete()
    writer.close()
    assert writer.problem and writer.journal.segments() == []


def test_a_recorded_shell_ends_without_a_warning_from_python(box):
    terminal = box.shell(env={"PYTHONWARNINGS": "default", "MEMORYWHALE_NO_DAEMON": "1"})
    assert terminal.exit() == 0
    assert b"Warning" not in terminal.child.before
